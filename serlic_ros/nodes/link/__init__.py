"""Remote viewing: the encoder's limited topic, and the decoder's acknowledgements that steer it.
Start with limited.py. rate_control.py and capacity.py decide what is sent, and need no ROS."""
