"""Links firmware that we did not write into build/images, for the tests.

It is Debian 12's on every system, since later releases lack some. It is not
installed, as that would bring a Java runtime and udev rules with it.
"""

import sys

from qemu_build import debian
from qemu_build.support import PROJECT, BuildError, point_link

PACKAGES = ("altos", "firmware-microbit-micropython", "firmware-tomu")

try:
    for package in PACKAGES:
        point_link(PROJECT / "build/images" / package,
                   debian.unpacked(package, "bookworm"))
except BuildError as error:
    sys.exit(f"test: {error}")
