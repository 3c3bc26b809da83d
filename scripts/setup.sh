#!/usr/bin/env bash
# Installs those of the named tools that are missing, or says what to install.
#
#   scripts/setup.sh [TOOL...]     java mvn cc shellcheck helm by default
#
# Java and Maven run and fetch Pulsar, whose release 5 needs java21. The race detector needs
# the C compiler. The chart's linter is helm. The slow tests need curl, chromium, promtool and dpkg,
# and those of the chart kubernetes, bwrap and ip. Helm and Kubernetes go into bin/, from conda-forge.
set -euo pipefail
bin=$(cd "$(dirname "$0")/.." && pwd)/bin
PATH=$PATH:$bin/helm/bin:$bin/kubernetes/bin:/usr/sbin

has() { command -v "$1" > /dev/null; }

# Looks where the lab looks.
has_java() { # LEAST_VERSION
  local java
  for java in "${JAVA_HOME:-}/bin/java" java /usr/lib/jvm/*/bin/java {/opt/homebrew,/usr/local}/opt/openjdk*/bin/java; do
    if [[ $("$java" -version 2>&1) =~ version\ \"([0-9]+) ]] && ((BASH_REMATCH[1] >= $1)); then
      return 0
    fi
  done
  return 1
}

present() {
  case $1 in
    java) has_java 17 ;;
    java21) has_java 21 ;;
    cc) has "$(go env CC)" ;;
    kubernetes) has kubectl && has kube-apiserver && has kube-controller-manager && has etcd ;;
    *) has "$1" ;;
  esac
}

describe() {
  case $1 in
    java) echo "Java 17 or newer" ;;
    java21) echo "Java 21 or newer" ;;
    mvn) echo Maven ;;
    cc) echo "a C compiler" ;;
    shellcheck) echo ShellCheck ;;
    chromium) echo Chromium ;;
    promtool) echo "promtool, which comes with Prometheus," ;;
    helm) echo Helm ;;
    kubernetes) echo "micromamba, or else kubectl, kube-apiserver, kube-controller-manager and etcd," ;;
    bwrap) echo bubblewrap ;;
    ip) echo iproute2 ;;
    curl | dpkg) echo "$1" ;;
    *) return 1 ;;
  esac
}

packages() { # MANAGER TOOL
  case $1:$2 in
    # Java 21 runs every release of Pulsar, but older distributions stop at 17.
    apt-get:java) apt_first openjdk-{21,17,25}-jre-headless ;;
    apt-get:java21) apt_first openjdk-{21,25}-jre-headless ;;
    apt-get:promtool) apt_first promtool ;;
    apt-get:cc) echo gcc libc6-dev ;;
    dnf:java | dnf:java21) echo java-21-openjdk-headless ;;
    dnf:shellcheck) echo ShellCheck ;;
    dnf:promtool) echo golang-github-prometheus ;;
    brew:java | brew:java21) echo openjdk@21 ;;
    brew:promtool) echo prometheus ;;
    dnf:ip) echo iproute ;;
    *:ip) echo iproute2 ;;
    *:bwrap) echo bubblewrap ;;
    *:helm | *:kubernetes) ;;
    *:cc) echo gcc ;;
    *:mvn) echo maven ;;
    *) echo "$2" ;;
  esac
}

# apt_first prints the first of these packages that apt has, if any.
apt_first() {
  local name
  for name; do
    if [[ $(LC_ALL=C apt-cache policy "$name") =~ Candidate:\ [0-9] ]]; then
      echo "$name"
      return 0
    fi
  done
}

# Before Debian 13, promtool is part of the package prometheus, which would start a server.
unpack_promtool() (
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  cd "$scratch" &&
    apt-get download -qq prometheus &&
    dpkg-deb --extract prometheus_*.deb . &&
    as_root install -m 755 usr/bin/promtool /usr/local/bin/promtool
)

fetch() { # TOOL
  if [[ $1 == helm ]] && ! has micromamba; then
    GOBIN=$bin/helm/bin go install helm.sh/helm/v4/cmd/helm@v4.3.2
  elif [[ $1 == helm ]]; then
    micromamba create -q -y -p "$bin/helm" -c conda-forge kubernetes-helm=4
  elif has micromamba; then
    micromamba create -q -y -p "$bin/kubernetes" -c conda-forge kubernetes-client kubernetes-server etcd
  fi
}

as_root() {
  if ((EUID == 0)); then
    "$@"
  elif ! has sudo; then
    return 1
  elif [[ -t 0 ]]; then
    sudo "$@"
  else
    sudo -n "$@" # nobody is there to type a password
  fi
}

install_tools() { # TOOL...
  local manager tool names=() more
  for manager in apt-get dnf brew ""; do
    if has "$manager"; then break; fi
  done
  if [[ $manager == apt-get ]]; then
    # One unreachable source fails the update, though the others may have the packages.
    as_root apt-get update -qq || true
  fi
  for tool; do
    read -ra more <<< "$(packages "$manager" "$tool")"
    if ((${#more[@]} > 0)); then
      names+=("${more[@]}")
    elif [[ $tool == helm || $tool == kubernetes ]]; then
      fetch "$tool" || echo "This failed: installing $tool into $bin" >&2
    elif [[ $tool == promtool ]]; then
      unpack_promtool || echo "This failed, or needs root: unpacking promtool into /usr/local/bin" >&2
    fi
  done
  if ((${#names[@]} == 0)); then
    return 0
  fi
  case $manager in
    apt-get) as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${names[@]}" ;;
    dnf) as_root dnf install -q -y "${names[@]}" ;;
    brew) brew install "${names[@]}" ;;
    *) return 0 ;;
  esac || echo "This failed, or needs root: $manager install ${names[*]}" >&2
}

if ! has go; then
  echo "Install Go, at least the version in go.mod, and run this again." >&2
  exit 1
fi
if (($# == 0)); then
  set -- java mvn cc shellcheck helm
fi

missing=()
for tool; do
  if ! describe "$tool" > /dev/null; then
    echo "Unknown tool $tool: name any of java, java21, mvn, cc, shellcheck, helm, curl, chromium, promtool, dpkg, kubernetes, bwrap and ip." >&2
    exit 2
  fi
  present "$tool" || missing+=("$tool")
done
if ((${#missing[@]} == 0)); then
  exit 0
fi

echo "Installing: ${missing[*]}" >&2
install_tools "${missing[@]}"

status=0
for tool in "${missing[@]}"; do
  if ! present "$tool"; then
    echo "Install $(describe "$tool") and run this again." >&2
    status=1
  fi
done
exit "$status"
