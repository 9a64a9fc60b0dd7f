# The programs that the tests run. Those that no system package gives go into .tools/bin.

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

refresh_apt() {
    [ -n "${apt_is_fresh-}" ] || as_root apt-get update -qq
    apt_is_fresh=1
}

# PACKAGE, unless PROGRAM (a name on the path, or a pattern of paths) is there.
from_apt() {
    local package=$1 program=$2
    if ! command -v "$program" >/dev/null && ! compgen -G "$program" >/dev/null; then
        refresh_apt
        as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq "$package"
    fi
}

from_conda_forge() {
    local package missing=() verb=create
    for package; do
        compgen -G ".tools/conda-meta/$package-[0-9]*.json" >/dev/null || missing+=("$package")
    done
    [ ${#missing[@]} != 0 ] || return 0
    if ! command -v micromamba >/dev/null; then
        echo "Install micromamba, which fetches ${missing[*]} from conda-forge." >&2
        return 1
    fi
    [ ! -d .tools/conda-meta ] || verb=install
    micromamba "$verb" --quiet --yes --prefix "$PWD/.tools" \
        --override-channels --channel conda-forge "${missing[@]}"
}

# PROGRAM from PACKAGE, unpacked and not installed, since the package would start a server.
unpack() {
    local package=$1 program=$2 folder
    [ ! -x ".tools/bin/$program" ] || return 0
    refresh_apt
    if apt-cache show "$program" 2>/dev/null | grep '^Version' >/dev/null; then package=$program; fi
    folder=$(mktemp -d)
    (cd "$folder" && apt-get download -qq "$package" && dpkg --extract ./*.deb .)
    install "$folder"/usr/*bin/"$program" .tools/bin/
    rm -r "$folder"
}

# Checks the web client's accessibility.
unpack_axe() {
    [ ! -f .tools/axe/axe.min.js ] || return 0
    mkdir -p .tools/axe
    (cd .tools/axe && tar --strip-components=1 -xf "$(npm pack --silent axe-core@4.10.3)" package/axe.min.js)
}

# An OpenID Connect provider to sign in with. Version 9 needs Node.js 22.
install_oidc_provider() {
    [ ! -d .tools/oidc/node_modules/oidc-provider ] || return 0
    npm install --prefix .tools/oidc --silent --ignore-scripts --no-audit --no-fund oidc-provider@8.8.1
}

install_programs() {
    from_apt chromium chromium
    from_apt postgresql '/usr/lib/postgresql/*/bin/initdb'
    from_apt rabbitmq-server /usr/lib/rabbitmq/bin/rabbitmq-server
    from_apt gcc cc
    from_apt libc6-dev /usr/include/stdlib.h
    from_apt libsimde-dev /usr/include/simde  # It emulates the vector instructions that this CPU lacks.
    from_apt openssl openssl
    from_apt curl curl
    from_apt nodejs node  # For the example client and the JavaScript checks.
    from_apt npm npm
    node -e 'if (!globalThis.fetch) throw `Node.js ${process.version} is older than 18.`'
    from_conda_forge seaweedfs postgresql pgvector docker-compose
    command -v promtool >/dev/null || unpack prometheus promtool
    from_apt libevent-dev '/usr/lib/*/libevent-2*.so*'  # These two are for PgBouncer.
    from_apt libc-ares-dev '/usr/lib/*/libcares.so*'
    unpack pgbouncer pgbouncer
    unpack_axe
    install_oidc_provider
}
