"""The program that runs the proxy. `launch.py` imports it for its name, so it loads the server only when it is run."""

if __name__ == "__main__":
    from tray_app.proxy.server import main

    main()
