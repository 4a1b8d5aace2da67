"""Reaches OpenCL through an installed package, in several ways."""

import threading

import package


def in_function() -> None:
    for _ in range(4):
        package.thrice(package.native)  # unlocked


for _ in range(5):
    package.once()  # once
in_function()
for _ in range(6):
    package.thrice(package.locked)  # locked
for _ in range(7):
    package.generated()  # generated
    package.native.launch_and_wait()  # direct
thread = threading.Thread(target=in_function)
thread.start()
thread.join()
