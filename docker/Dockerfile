# Build from the repository's root: docker build -f docker/Dockerfile -t medkg .
FROM python:3.11-slim-bookworm AS build

ARG PIP_INDEX_URL
# Where to find a build of torch other than the default one, which brings CUDA with it.
ARG TORCH_INDEX_URL
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PATH=/opt/medkg/bin:$PATH
WORKDIR /source
RUN python -m venv /opt/medkg

# The dependencies have layers of their own, so that a change to the code does not download them again.
COPY constraints.txt ./
RUN pip install --constraint constraints.txt --no-deps ${TORCH_INDEX_URL:+--index-url "$TORCH_INDEX_URL"} \
    torch torchvision
COPY pyproject.toml ./
RUN python -c "import tomllib; print(*tomllib.load(open('pyproject.toml', 'rb'))['project']['dependencies'], sep='\n')" \
    > requirements.txt \
    && pip install --constraint constraints.txt --requirement requirements.txt
COPY README.md LICENSE ./
COPY medkg medkg
RUN pip install --no-deps .


FROM python:3.11-slim-bookworm

# Charts need a Chinese font.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends fonts-wqy-microhei \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home medkg \
    && install --directory --owner medkg --group medkg /workspace /home/medkg/.cache
COPY --from=build /opt/medkg /opt/medkg

ENV PATH=/opt/medkg/bin:$PATH LANG=C.UTF-8 PYTHONUNBUFFERED=1 MEDKG_HOME=/workspace
USER 10001
WORKDIR /workspace
VOLUME /workspace
EXPOSE 8000
# http.client, unlike urllib, never goes through a proxy.
HEALTHCHECK --interval=15s --timeout=10s --start-period=120s \
    CMD ["python", "-c", "import http.client, sys; c = http.client.HTTPConnection('127.0.0.1', 8000, timeout=8); c.request('GET', '/ready'); sys.exit(c.getresponse().status != 200)"]
ENTRYPOINT ["medkg"]
CMD ["serve", "--host", "0.0.0.0", "--port", "8000"]
