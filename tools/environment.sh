# shellcheck shell=bash
# Creates conda environments for `./dev`, which sets $cache.

micromamba_release=2.9.0-0
micromamba_sha256=366cd9cd8be14df1ab8ed50352a82111082a36686b2d389fdb79a92c3fafb3e3
micromamba_releases=${GRAPHSPEC_MICROMAMBA_RELEASES:-https://github.com/mamba-org/micromamba-releases/releases/download}

download_micromamba() {
  local url=$micromamba_releases/$micromamba_release/micromamba-linux-64 draft=$1.download
  echo "dev: downloading $url" >&2
  if command -v curl >/dev/null; then
    curl --fail --location --silent --show-error --output "$draft" "$url"
  else
    wget --quiet --output-document "$draft" "$url"
  fi
  if [[ $(sha256sum <"$draft") != "$micromamba_sha256  -" ]]; then
    rm -f "$draft"
    echo "dev: $url does not have the SHA-256 $micromamba_sha256" >&2
    exit 1
  fi
  chmod +x "$draft"
  mv "$draft" "$1"
}

# create_environment FILE PREFIX: creates the conda environment that FILE describes. If FILE is NAME.yml and NAME.lock
# exists, pip then installs the packages listed there. Does nothing if PREFIX was created from the same contents.
create_environment() {
  local file=$1 prefix=$2 lock_file=${1%.yml}.lock manager
  local sources=("$file")
  [[ ! -f $lock_file ]] || sources+=("$lock_file")
  cat "${sources[@]}" | cmp -s - "$prefix/sources.txt" && return
  if ! manager=$(command -v micromamba || command -v mamba || command -v conda); then
    manager=${cache:?}/micromamba-$micromamba_release
    [[ -x $manager ]] || download_micromamba "$manager"
  fi
  echo "dev: creating the environment of $file" >&2
  rm -rf "$prefix"
  CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true "$manager" env create --quiet --file "$file" --prefix "$prefix" >&2
  if [[ -f $lock_file ]]; then
    "$prefix/bin/python" -m pip install --quiet --root-user-action ignore --no-warn-script-location --no-deps \
      --require-hashes --requirement "$lock_file" >&2
  fi
  cat "${sources[@]}" >"$prefix/sources.txt"
}

# create_tool_environment NAME: creates tools/environments/NAME.yml in $cache/NAME-env.
create_tool_environment() { create_environment "tools/environments/$1.yml" "$cache/$1-env"; }

# list_library_pins: prints the pins of environment.yml that an installed program needs, one on each line.
list_library_pins() { sed -n '/# Libraries\./,$s/^  - //p' environment.yml; }

# install_libraries PREFIX: creates an environment with the same builds of the libraries as $cache/env has.
install_libraries() {
  local file=$cache/libraries.yml name record
  {
    printf 'channels: [conda-forge, nodefaults]\ndependencies:\n'
    for name in $(list_library_pins | cut -d = -f 1) libstdcxx libgcc libgomp; do
      # Conda records each installed package as NAME-VERSION-BUILD.json.
      record=$(basename "$cache/env/conda-meta/$name"-[0-9]*.json .json)
      sed -E 's/(.*)-(.*)-(.*)/  - \1=\2=\3/' <<<"$record"
    done
  } >"$file"
  create_environment "$file" "$1"
}
