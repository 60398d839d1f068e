# shellcheck shell=bash
# The steps of `./dev package`, which sets $cache.

channel=${cache:?}/package

check_pins() {
  local pin
  while read -r pin; do
    if ! grep -qxF -- "  - $pin" environment.yml; then
      echo "dev: conda/recipe.yaml pins $pin, but environment.yml does not" >&2
      exit 1
    fi
  done < <(sed -n '/^  host:/,/^  run:/p' conda/recipe.yaml | sed -En '/^    - /{s/^ +- (\S+) (\S+)\.\*/\1=\2/; s/ /=/; p}')
}

check_ci_jobs() {
  "$cache/package-env/bin/actionlint" examples/ci/github.yml
  "$cache/package-env/bin/check-jsonschema" --builtin-schema vendor.gitlab-ci examples/ci/gitlab.yml
}

build_package() {
  rm -rf "$channel"
  # With the same folder each time, ccache can serve the next build.
  CMAKE_CXX_COMPILER_LAUNCHER=$cache/env/bin/ccache CCACHE_COMPILERCHECK=content \
    "$cache/package-env/bin/rattler-build" build --recipe conda --output-dir "$channel" --channel conda-forge \
    --no-build-id --env-isolation none --log-style simple
}

# install_package PREFIX: with the tools that an extension needs.
install_package() {
  cat >"$1.yml" <<END
channels: [file://$channel, conda-forge, nodefaults]
dependencies: [graphspec, gxx_linux-64=16, cmake=4.4, ninja]
END
  create_environment "$1.yml" "$1"
}

# install_from_git PREFIX: installs what is committed, and deletes the clone with its environments.
install_from_git() {
  git clone --quiet "file://$PWD" "$1.clone"
  "$1.clone/dev" install "$1"
  rm -rf "$1.clone"
}

# check_installation PREFIX TOOLS SPECS: TOOLS is the environment with the compiler.
check_installation() (
  local prefix=$1 tools=$2 specs=$3
  mkdir "$prefix.work"
  cp -r "$specs" "$prefix.work/specs"
  if [[ -d $specs/../golden ]]; then
    cp -r "$specs/../golden" "$prefix.work/golden"
  fi
  cp -r examples/extension "$prefix.work/extension"
  cd "$prefix.work" || exit
  echo "dev: checking the installation in $prefix" >&2
  env -i HOME="$PWD" PATH="$prefix/bin:$tools/bin:/usr/bin:/bin" CXX=x86_64-conda-linux-gnu-g++ bash -ec '
    graphspec --version
    graphspec test specs
    cmake -S extension -B build -G Ninja --log-level=WARNING
    cmake --build build
    ctest --test-dir build --output-on-failure --no-tests=error'
)

# check_zsh_and_fish PREFIX: the installed scripts load. CTest tries bash's.
check_zsh_and_fish() {
  "$cache/package-env/bin/zsh" -n "$1/share/zsh/site-functions/_graphspec"
  PATH=$1/bin XDG_DATA_DIRS=$1/share "$cache/package-env/bin/fish" \
    --command 'complete --do-complete "graphspec compile --emit sch"' | grep -x schedule >/dev/null
}

# check_package SPECS
check_package() {
  create_environment environment.yml "$cache/env"
  create_tool_environment package
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  check_pins
  check_ci_jobs
  build_package
  install_package "$scratch/conda"
  check_installation "$scratch/conda" "$scratch/conda" "$1"
  check_zsh_and_fish "$scratch/conda"
  install_from_git "$scratch/git"
  check_installation "$scratch/git" "$cache/env" "$1"
  echo "dev: the package works, and $channel is a conda channel that holds it" >&2
}
