"""The running program: the engine, its loop, and the workers that alert and act."""
