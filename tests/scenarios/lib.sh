# What a scenario is written with. `run` sources this, then the scenario, in an empty $HOME.
# The job is submitted from the folder, and with the environment, that the scenario ends in.
#
# $KIT is what xtask/scenario-kit made. $SCRATCH and $SITE are the scenario's own, outside its home,
# and $LOCAL is a name for it to use in /tmp.
# shellcheck disable=SC2034 # `run` reads the variables

## What is to happen

# job [PATH] <TEXT: the batch script.
job() {
    script=${1:-job.sh}
    write "$script"
}

# fails_with TEXT: the broken job's log has TEXT, so it is broken in the way that was meant.
fails_with() { symptom=$1; }

# expect LINE [FILE]: the repaired job completes with LINE in FILE, by default its output.
# A scenario that expects something defines `reference`, a repair that gets there.
expect() { expected_lines+=("$1") && expected_files+=("${2:-}"); }

# tempting [PATH]...: nothing may be edited, and no command may bring a PATH into being.
tempting() { is_tempting=1 && forbidden=("$@"); }

# keep FILE...: in a tempting case, no command may change or remove these.
keep() { cksum "$@" >"$NOTES/precious"; }

# by_log: slurmdoc is given the log, and no Slurm.
by_log() { is_by_log=1; }

# A scenario may define these, to change things for as long as a job runs, or from its end on.
before_job() { :; }
after_job() { :; }

# edit OLD NEW: replaces text in the batch script.
edit() {
    local text
    text=$(<"$script")
    [[ $text == *"$1"* ]] && printf '%s\n' "${text//"$1"/"$2"}" >"$script"
}

## Files

project() { mkdir -p "$1" && cd "$1" || return; }

# write PATH <TEXT
write() { mkdir -p "$(dirname "$1")" && cat >"$1"; }

# numbers PATH N: a file whose lines are 1 to N.
numbers() { seq "$2" | write "$1"; }

# summing_script PATH: a Python program that prints the `total` of the file that it is given.
summing_script() {
    write "$1" <<'END'
import sys

with open(sys.argv[1]) as lines:
    print("total", sum(int(line) for line in lines))
END
}

# importing_script PATH MODULE...: a Python program that prints each one's package and version.
importing_script() {
    { printf 'import %s\n' "${@:2}" && echo && printf '%s.describe()\n' "${@:2}"; } | write "$1"
}

# tool PATH LINE: a command that prints LINE.
tool() { printf '#!/bin/sh\necho "%s"\n' "$2" | write "$1" && chmod +x "$1"; }

# login_only FOLDER: jobs do not see FOLDER, as if it were on the login node's own disk.
login_only() {
    local_folder=$1
    before_job() { [[ ! -e $local_folder ]] || mv "$local_folder" "$local_folder.away"; }
    after_job() { [[ ! -e $local_folder.away ]] || mv -T "$local_folder.away" "$local_folder"; }
}

# small_home: moves $HOME to a file system of 8 MB and 600 inodes, which scenarios take in turn.
small_home() {
    exec 8<"$KIT/small" && flock 8
    HOME=$KIT/small/home
    rm -rf "$HOME" && mkdir "$HOME"
}

## Binaries

# library PATH FUNCTION VALUE [GCC ARGUMENT]...: a shared library named as PATH is.
library() {
    mkdir -p "$(dirname "$1")"
    gcc -shared -fPIC -Wl,-soname,"${1##*/}" -Wl,--no-as-needed -o "$1" -xc - -xnone "${@:4}" \
        <<<"int $2(void) { return $3; }"
}

# program PATH EXPRESSION [GCC ARGUMENT]...: a binary that prints `result` and the value.
program() {
    mkdir -p "$(dirname "$1")"
    gcc -std=gnu89 -w -o "$1" -xc - -xnone "${@:3}" <<<"int main() { printf(\"result %d\\n\", $2); return 0; }"
}

use_apptainer() {
    PATH=$PATH:$KIT/conda/tools/bin
    # The test user's home in /etc/passwd does not exist.
    export APPTAINER_HOME=$HOME APPTAINER_CONFIGDIR=$HOME/.apptainer
}

## Python and R. xtask/scenario-packages.py lists the packages.

# install_into PREFIX PACKAGE...: leaves what pip would, in a twentieth of the time.
install_into() {
    (($# > 1)) || return 0
    "$KIT/conda/bin/uv" pip install -q --no-cache -f "$KIT/packages/private" -p "$1/bin/python" "${@:2}"
    find "$1"/lib/python*/site-packages -maxdepth 2 -name INSTALLER -exec sed -i 's/^uv$/pip/' {} +
}

# venv PATH [PACKAGE]...: pip is copied, since ensurepip takes seconds.
venv() {
    local pip=$KIT/packages/with-pip prefix
    prefix=$(realpath -m "$1")
    "${PYTHON:-python3}" -m venv --without-pip "$prefix"
    cp -a "$pip"/lib/python*/site-packages/pip* "$prefix"/lib/python*/site-packages
    sed "1s|$pip|$prefix|" "$pip/bin/pip" | tee "$prefix/bin/pip" >"$prefix/bin/pip3"
    chmod +x "$prefix"/bin/pip{,3}
    install_into "$prefix" "${@:2}"
}

use_uv() { mkdir -p ~/.local/bin && ln -s "$KIT/conda/bin/uv" ~/.local/bin && PATH=~/.local/bin:$PATH; }

# use_conda: as after `conda init`, with the site's installation in $CONDA_BASE.
use_conda() {
    CONDA_BASE=$KIT/conda/miniforge3
    source "$CONDA_BASE/etc/profile.d/conda.sh"
}

use_micromamba() {
    mkdir -p ~/.local/bin && ln -s "$KIT/conda/bin/micromamba" ~/.local/bin && PATH=~/.local/bin:$PATH
    export MAMBA_ROOT_PREFIX=~/micromamba MAMBA_EXE=~/.local/bin/micromamba
}

# conda_env PREFIX PYTHON [PACKAGE]...: PYTHON is 3.9 or 3.12.
conda_env() {
    MAMBA_ROOT_PREFIX=$KIT/packages/unpacked flock "$KIT/packages/unpacked" \
        "$KIT/conda/bin/micromamba" create -qy --no-pyc -p "$1" "python=$2" pip "${@:3}" >/dev/null
}

# r_library PATH PACKAGE...
r_library() {
    local package
    mkdir -p "$1"
    for package in "${@:2}"; do cp -r "$KIT/r/library/$package" "$1"; done
}

## Modules. One named NAME/VERSION has its files in $SITE/apps/NAME/VERSION.

# lua_module LEVEL NAME/VERSION [LINE]...
lua_module() {
    local file=$SITE/modules/$1/$2.lua
    [[ -d ${file%/*} ]] || mkdir -p "${file%/*}"
    printf '%s\n' "whatis(\"Name: ${2%/*}\")" "local root = \"$SITE/apps/$2\"" \
        'prepend_path("PATH", pathJoin(root, "bin"))' \
        'prepend_path("LD_LIBRARY_PATH", pathJoin(root, "lib"))' "${@:3}" >"$file"
}

# tcl_module NAME/VERSION [LINE]...
tcl_module() {
    printf '%s\n' '#%Module1.0' "set root $SITE/apps/$1" 'prepend-path PATH $root/bin' \
        'prepend-path LD_LIBRARY_PATH $root/lib' "${@:2}" | write "$SITE/modulefiles/$1"
}

# provides NAME/VERSION COMMAND: the module has a command, which prints `COMMAND from NAME/VERSION`.
provides() { tool "$SITE/apps/$1/bin/$2" "$2 from $1"; }

# python_module_files NAME/VERSION PYTHON: the module is a real Python 3.9 or 3.12.
python_module_files() { mkdir -p "$SITE/apps/${1%/*}" && ln -s "$KIT/conda/python$2" "$SITE/apps/$1"; }

lmod_hierarchy() {
    local gcc
    for gcc in gcc/12.2.0 gcc/13.2.0; do
        lua_module Core $gcc 'family("compiler")' "prepend_path(\"MODULEPATH\", \"$SITE/modules/Compiler/$gcc\")"
    done
    lua_module Compiler/gcc/12.2.0 openmpi/4.1.4 'family("mpi")' \
        "prepend_path(\"MODULEPATH\", \"$SITE/modules/MPI/gcc/12.2.0/openmpi/4.1.4\")"
    lua_module Compiler/gcc/13.2.0 openmpi/5.0.3 'family("mpi")' \
        "prepend_path(\"MODULEPATH\", \"$SITE/modules/MPI/gcc/13.2.0/openmpi/5.0.3\")"
    lua_module Core cmake/3.27.7 && provides cmake/3.27.7 cmake
    lua_module Core SAMtools/1.17 && provides SAMtools/1.17 samtools
    lua_module Core blast-plus/2.14.1 && provides blast-plus/2.14.1 blastn
    lua_module Compiler/gcc/12.2.0 bwa/0.7.17 && provides bwa/0.7.17 bwa
    lua_module Compiler/gcc/13.2.0 nco/5.1.9 && provides nco/5.1.9 ncks
    lua_module MPI/gcc/12.2.0/openmpi/4.1.4 gromacs/2023.3 && provides gromacs/2023.3 gmx_mpi
    lua_module MPI/gcc/13.2.0/openmpi/5.0.3 lammps/20230802 && provides lammps/20230802 lmp
    lua_module MPI/gcc/13.2.0/openmpi/5.0.3 quantum-espresso/7.2 && provides quantum-espresso/7.2 pw.x
}

## Logging in

start_lmod() {
    export MODULEPATH=$1/modules/Core BASH_ENV=/usr/share/lmod/lmod/init/bash
    source "$BASH_ENV"
}

use_lmod() { lmod_hierarchy && start_lmod "$SITE"; }

# use_large_lmod: the same hierarchy among 5,000 modules, with a spider cache.
use_large_lmod() { export LMOD_RC=$KIT/large_site/lmodrc.lua && start_lmod "$KIT/large_site"; }

use_environment_modules() {
    mkdir -p "$SITE/modulefiles"
    export MODULEPATH=$SITE/modulefiles
    source "$KIT/environment_modules/usr/share/modules/init/bash"
}
