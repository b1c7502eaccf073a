#!/usr/bin/env bash
# The Action's one shell step: installs Sargam, gets the sandbox working and runs it, all under one time limit.
set -euo pipefail
source=$(cd "$(dirname "$0")/.." && pwd)
state=$RUNNER_TEMP/sargam

fail() {
    echo "::error title=Sargam::$1"
    exit 2
}

within_limit() {
    local status=0 left=$((SARGAM_INPUT_DEADLINE - $(date +%s)))
    timeout --kill-after=10 "$((left > 0 ? left : 1))" "$@" || status=$?
    if ((status != 0 && $(date +%s) >= SARGAM_INPUT_DEADLINE)); then
        echo "Sargam was stopped at its limit of $SARGAM_INPUT_MINUTES min." >>"$GITHUB_STEP_SUMMARY"
        fail "Stopped after $SARGAM_INPUT_MINUTES min; raise timeout-minutes, or set model to none"
    fi
    return "$status"
}

install() {
    local environment=$1
    shift
    within_limit "$SARGAM_INPUT_PYTHON" -I -m venv "$environment"
    within_limit "$environment/bin/python" -I -m pip install --quiet --constraint "$source/requirements.lock" uv
    within_limit "$environment/bin/uv" pip install --quiet --no-config --system-certs \
        --python "$environment/bin/python" --constraints "$source/requirements.lock" "$@" "$source"
}

allow_sandbox() {
    within_limit "$source/.ci/need" bubblewrap bwrap
    # Since 24.04, Ubuntu keeps user namespaces from unprivileged programs. Only a throw-away machine is changed for that.
    if ! bwrap --unshare-all --ro-bind / / true 2>/dev/null && [[ ${RUNNER_ENVIRONMENT-} == github-hosted ]]; then
        sudo -n sysctl --quiet --write kernel.apparmor_restrict_unprivileged_userns=0 || true
    fi
}

[[ $RUNNER_OS == Linux ]] || fail "The sandbox needs Linux; add \"runner.os == 'Linux'\" to this step's if"
[[ $SARGAM_INPUT_MINUTES =~ ^[1-9][0-9]{0,3}$ ]] || fail "The input timeout-minutes must be a whole number above 0"
export SARGAM_INPUT_DEADLINE=$(($(date +%s) + 60 * SARGAM_INPUT_MINUTES))
export SARGAM_HOME=$state/home HF_HUB_CACHE=$state/models
# setup-python's builds look for their shared library only under /opt/hostedtoolcache, where a self-hosted runner does
# not keep them. It comes last, so that the job's own Python still finds its own.
export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}${SARGAM_INPUT_PYTHON%/bin/*}/lib
unset SARGAM_DATABASE_URL PYTHONDONTWRITEBYTECODE

# Away from the checkout, whose files could configure the installers.
mkdir -p "$state"
cd "$state"
if [[ $SARGAM_INPUT_MODE == post || $SARGAM_MODEL == none ]]; then
    environment=$state/lean
    printf '%s\n' torch transformers peft >without-models.txt
    options=(--excludes without-models.txt)
else
    environment=$state/whole
    options=(--torch-backend cpu)
fi
[[ -x $environment/bin/sargam ]] || install "$environment" "${options[@]}"
[[ $SARGAM_INPUT_MODE != repair ]] || allow_sandbox
# Isolated, as the job's PYTHONPATH may lead to a pull request's `sitecustomize.py`.
within_limit "$environment/bin/python" -I "$environment/bin/sargam" action "$SARGAM_INPUT_MODE"
