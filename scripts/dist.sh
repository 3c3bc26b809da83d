#!/usr/bin/env bash
# Builds a static Linux binary and a Debian package for each architecture, one container image
# for all of them, the Helm chart's package, and their checksums.
#
#   VERSION   what `geosync version` prints; by default it comes from git
#   ARCHES    "amd64 arm64" by default
#   DIST      the directory for the files; dist by default
set -euo pipefail
cd "$(dirname "$0")/.."

nfpm=github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0

# from_git prints the commit's tag, or else a version that sorts after the last tag and the earlier commits.
from_git() {
  local tag commit dirty=""
  commit=$(TZ=UTC git log -1 --date=format-local:%Y%m%d%H%M%S --format=%cd.%h) || return 1
  if [[ $(git status --porcelain) ]]; then
    dirty=.dirty
  elif git describe --tags --match 'v[0-9]*' --exact-match 2> /dev/null; then
    return 0
  fi
  tag=$(git describe --tags --match 'v[0-9]*' --abbrev=0 2> /dev/null) || tag=v0.0.0
  echo "$tag+$commit$dirty"
}

if ! version=${VERSION:-$(from_git)}; then
  echo "Git cannot tell the version here: name one, like VERSION=v1.2.3." >&2
  exit 2
elif [[ ! $version =~ ^v?[0-9][0-9A-Za-z.+-]*$ ]]; then
  echo "The version $version does not fit a package: write it like v1.2.3 or v1.2.3-rc1." >&2
  exit 2
fi
read -ra arches <<< "${ARCHES:-amd64 arm64}"
for arch in "${arches[@]}"; do
  if [[ $arch != amd64 && $arch != arm64 ]]; then
    echo "Unknown architecture $arch: ARCHES takes amd64 and arm64." >&2
    exit 2
  fi
done

# Debian sorts 1.2.3~rc1 before 1.2.3, and 1.2.3-rc1 after it.
deb_version=$(tr - '~' <<< "${version#v}")
dist=${DIST:-dist}
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir -p "$dist" "$stage/out"

build() { # OS ARCH FILE
  CGO_ENABLED=0 GOOS=$1 GOARCH=$2 go build -trimpath -buildvcs=false -ldflags "-s -w -X main.version=$version" -o "$3" ./cmd/geosync
}

build "$(go env GOHOSTOS)" "$(go env GOHOSTARCH)" "$stage/native"
for shell in bash zsh fish; do
  "$stage/native" completion "$shell" > "$stage/completion.$shell"
done

# These are copied so that their modes do not depend on the checkout's.
mkdir "$stage/doc"
mkdir "$stage/configs"
cp -RL configs/*.yaml configs/*.json configs/grafana configs/helm configs/prometheus "$stage/configs"
cp -R ./*.md LICENSE docs "$stage/configs" "$stage/doc" # the manual links to the samples
cp LICENSE "$stage/doc/copyright"
chmod -R u=rwX,go=rX "$stage/configs" "$stage/doc"

for arch in "${arches[@]}"; do
  build linux "$arch" "$stage/out/geosync-linux-$arch"
  STAGE=$stage ARCH=$arch DEB_VERSION=$deb_version go run "$nfpm" package \
    --config packaging/nfpm.yaml --packager deb --target "$stage/out/geosync_${deb_version}_$arch.deb" > /dev/null
done
go run ./packaging/pack "$version" "$stage/out" "${arches[@]}"

sum=(sha256sum)
command -v sha256sum > /dev/null || sum=(shasum -a 256)
(cd "$stage/out" && "${sum[@]}" geosync* > SHA256SUMS)

rm -f "$dist"/geosync_*.deb "$dist"/geosync-[0-9]*.tgz "$dist"/geosync-linux-{amd64,arm64}
mv "$stage"/out/* "$dist"
echo "geosync $version is in $dist:"
cat "$dist/SHA256SUMS"
