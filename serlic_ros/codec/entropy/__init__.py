"""From integers to bytes, through constriction's ANS coder,
or through pcodec where there is no predictor."""
