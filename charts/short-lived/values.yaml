# One of: none, probe, exit, fight.
fault: none
