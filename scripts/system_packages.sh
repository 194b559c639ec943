#!/bin/sh
# Install the Debian packages that handforge needs, or print the command that does.
set -eu

blender="libx11-6 libxext6 libxfixes3 libxi6 libxrender1 libxt6 libsm6 libice6 libgl1 libxkbcommon0"
opengl="libegl1 libegl-mesa0 libgl1-mesa-dri"
python=""
"${1:-python3}" -c "import ensurepip" 2>/dev/null || python="python3 python3-venv"

if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian. If Blender does not start, install your system's versions of: $blender $opengl"
    exit 0
fi

missing=""
for package in $blender $opengl $python; do
    # Debian 13 gave some libraries the suffix t64.
    dpkg-query -W -f '${db:Status-Abbrev}\n' "$package" "${package}t64" 2>/dev/null | grep -q '^ii' ||
        missing="$missing $package"
done
[ -n "$missing" ] || exit 0

install="apt-get update && apt-get install -y --no-install-recommends$missing"
if [ "$(id -u)" = 0 ]; then
    DEBIAN_FRONTEND=noninteractive sh -c "$install"
else
    echo "System packages are missing. Run this, then make again:" >&2
    echo "    sudo sh -c '$install'" >&2
    exit 1
fi
