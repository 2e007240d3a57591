"""The first step of a jump: programs that show several panes in one terminal."""
