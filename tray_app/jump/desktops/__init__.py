"""The last step of a jump: desktops, which list windows and raise one."""
