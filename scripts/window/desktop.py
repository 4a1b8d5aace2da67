"""Runs the real window on an X server of its own. Needs Linux, Xvfb and xdotool."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Window:
    process: subprocess.Popen[bytes]
    folder: Path
    environment: dict[str, str]

    def xdotool(self, *arguments: str) -> None:
        command = ["xdotool", *arguments]
        subprocess.run(command, env=self.environment, stdout=subprocess.DEVNULL, check=True, timeout=60)

    def press(self, key: str) -> None:
        self.xdotool("key", key)
        time.sleep(0.5)

    def open(self, path: Path) -> None:
        self.press("ctrl+l")
        self.xdotool("type", str(path))
        self.press("Return")

    def recording(self) -> Path:
        return next((self.folder / "cache/clscope/recordings").glob("*.clscope"))


@contextmanager
def open_window(clscope: str, arguments: list[str], size: tuple[int, int]) -> Iterator[Window]:
    screen = f"{size[0]}x{size[1]}x24"
    server_command = ["Xvfb", "-displayfd", "1", "-screen", "0", screen, "-nolisten", "tcp", "-noreset"]
    with (
        tempfile.TemporaryDirectory() as name,
        subprocess.Popen(server_command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server,
    ):
        try:
            assert server.stdout
            folder = Path(name)
            (folder / "config/clscope").mkdir(parents=True)
            (folder / "config/clscope/window.json").write_text(json.dumps({"window_size": size}))
            environment = {key: value for key, value in os.environ.items() if key != "WAYLAND_DISPLAY"} | {
                "DISPLAY": f":{int(server.stdout.readline())}",
                "DBUS_SESSION_BUS_ADDRESS": "disabled:",
                "XDG_CONFIG_HOME": str(folder / "config"),
                "XDG_CACHE_HOME": str(folder / "cache"),
            }
            with subprocess.Popen([clscope, *arguments], env=environment) as process:
                try:
                    window = Window(process, folder, environment)
                    window.xdotool("search", "--sync", "--onlyvisible", "--name", ". clscope$", "windowfocus")
                    yield window
                finally:
                    # While a traced program runs, the first signal is passed on to it.
                    while process.poll() is None:
                        process.terminate()
                        time.sleep(1)
        finally:
            server.terminate()
