# Targets: cpu (the default), cuda and demo. compose.yml has the settings that the sandbox needs.
ARG BASE=python:3.15-slim-trixie

FROM ${BASE} AS system
# The compiler is for projects whose dependencies come without wheels.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        bubblewrap ca-certificates curl gcc git libc6-dev tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --home-dir /var/lib/sargam sargam \
    && install --directory --owner sargam --group sargam --mode 700 /var/lib/sargam \
    && python3 -m venv /opt/sargam
ENV PATH=/opt/sargam/bin:$PATH SARGAM_HOME=/var/lib/sargam LANG=C.UTF-8
COPY requirements.lock /opt/
RUN pip install --no-cache-dir --constraint /opt/requirements.lock uv
WORKDIR /var/lib/sargam
EXPOSE 8000
HEALTHCHECK --start-period=60s CMD ["curl", "--fail", "--silent", "--noproxy", "*", "http://127.0.0.1:8000/ready"]
ENTRYPOINT ["tini", "--", "sargam"]
CMD ["serve", "--host", "0.0.0.0"]

FROM system AS cuda
# PyPI's torch brings CUDA's libraries, and the NVIDIA Container Toolkit the driver.
RUN uv pip install --no-cache --compile-bytecode -c /opt/requirements.lock torch
RUN --mount=type=bind,target=/source uv pip install --no-cache --compile-bytecode -c /opt/requirements.lock /source
USER 10001

FROM system AS cpu
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN uv pip install --no-cache --compile-bytecode -c /opt/requirements.lock --no-deps --default-index "$TORCH_INDEX" torch
RUN --mount=type=bind,target=/source uv pip install --no-cache --compile-bytecode -c /opt/requirements.lock /source
USER 10001

FROM cpu AS demo
USER 0
# A project that is mounted at /project belongs to some other user, which git would refuse.
RUN --mount=type=bind,target=/source uv pip install --no-cache --compile-bytecode -c /opt/requirements.lock '/source[demo]' \
    && git config --system safe.directory /project
COPY examples /opt/demo/examples
WORKDIR /opt/demo
USER 10001
HEALTHCHECK NONE
ENTRYPOINT ["tini", "--"]
CMD ["python", "-m", "examples.demo"]

FROM cpu
