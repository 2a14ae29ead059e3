"""The errors that this package raises on purpose."""


class SerlicError(Exception):
    """Base of all of them."""


class CloudError(SerlicError, ValueError):
    """A cloud is malformed or past a limit, or a setting for coding it is invalid."""


class FieldError(CloudError):
    """The fields to keep are not among a cloud's."""


class FrameError(SerlicError, ValueError):
    """Compressed data is damaged, foreign or of a newer format."""


class ModelError(SerlicError, ValueError):
    """A model is missing or malformed."""


class ReadError(SerlicError):
    """A bag or scan file cannot be read."""


class MissingModelError(ModelError):
    """A frame needs a model that is not here, though it may yet arrive."""


class MissingReferenceError(FrameError):
    """A preview is sound, but needs a frame before it that is not here."""


class DeviceError(SerlicError, ValueError):
    """The chosen device is unknown or cannot be used."""
