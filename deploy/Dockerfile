# From the repository's root: docker build -f deploy/Dockerfile -t tickwright .
FROM python:3.11-slim-bookworm AS build
# The native core and the KCP engine build from source. Debian drops old versions, so pinning them
# would break builds.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends gcc libc6-dev \
    && rm -rf /var/lib/apt/lists/*
WORKDIR /src
COPY pyproject.toml constraints.txt hatch_build.py README.md LICENSE LICENSE-KCP ./
COPY tickwright tickwright
# Image layers round file times, which would make the compiled kernels look out of date.
RUN python -m venv /opt/tickwright \
    && /opt/tickwright/bin/pip install --no-cache-dir --constraint constraints.txt \
        '.[cluster,grpc,mcp,mqtt]' \
    && find /opt/tickwright -name '*.py' -exec touch -d @1700000000 {} + \
    && /opt/tickwright/bin/python -m compileall -q -x '/tests/' /opt/tickwright/lib

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --no-create-home tickwright \
    && install -d -o tickwright /var/lib/tickwright /var/cache/tickwright
COPY --from=build /opt/tickwright /opt/tickwright
# Kernels are compiled for any CPU of this architecture, so that every host can use the cache.
ENV PATH=/opt/tickwright/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/tickwright \
    NUMBA_CPU_NAME=generic \
    TICKWRIGHT_DATA_DIR=/var/lib/tickwright \
    TICKWRIGHT_HOST=0.0.0.0 \
    TICKWRIGHT_BATTLE_PORT=50070 \
    TICKWRIGHT_WORKERS=2
USER 10001
WORKDIR /var/lib/tickwright
RUN tickwright compile
VOLUME /var/lib/tickwright
EXPOSE 50061 50061/udp 50062 50070-50073 50070-50071/udp
ENTRYPOINT ["tickwright"]
CMD ["serve"]
