"""Builds both labs' images ahead of the tests. It needs no virtual environment, so it can run while that is made."""

import sys

from tests.lab import host, images, podman
from tests.lab.vm import guests, image


def build():
    host.install_packages(*podman.PACKAGES, *guests.PACKAGES)
    images.build()
    image.build()


if __name__ == "__main__":
    sys.exit(host.exit_status(build))
