# docs/install.md has the commands that build and run this.
FROM python:3.13-slim

RUN useradd --create-home --uid 1000 swara \
    && install --directory --owner swara /app /data

USER 1000
WORKDIR /app
COPY --chown=swara . .

# No GPU is visible during a build, so it cannot be detected. Name its build of torch, such as cu130.
ARG TORCH_BACKEND=cpu
RUN UV_TORCH_BACKEND="$TORCH_BACKEND" UV_NO_CACHE=1 PIP_NO_CACHE_DIR=1 python make.py install

ENV PATH="/app/.venv/bin:$PATH" \
    SWARA_HOME=/data/workspace \
    SWARA_CACHE=/data/cache \
    HF_HOME=/data/huggingface
VOLUME /data
EXPOSE 7860

# It starts only when it is given --auth or --demo.
ENTRYPOINT ["python", "app.py", "--host", "0.0.0.0", "--port", "7860"]
