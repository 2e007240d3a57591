"""Editors. None lets another program pick a terminal in it, so a jump ends at the window."""

from tray_app.jump.adapters import Terminal

VS_CODE = Terminal(processes="code(-insiders|-oss| - insiders| helper.*)?|(vs)?codium", name="VS Code", is_editor=True)
CURSOR = Terminal(processes="cursor( helper.*)?", name="Cursor", is_editor=True)
JETBRAINS = Terminal(
    # Started by their shell scripts, they all run as `java`.
    processes="(clion|datagrip|goland|idea|phpstorm|pycharm|rider|rubymine|rustrover|studio|webstorm)(64)?|java",
    name="your IDE",
    is_editor=True,
)
