FROM python:3.11-slim

COPY pyproject.toml constraints.txt README.md /source/
COPY fairlog /source/fairlog
RUN pip install --no-cache-dir --constraint /source/constraints.txt /source \
    && rm -r /source \
    && useradd --create-home --uid 10001 fairlog

USER fairlog
WORKDIR /home/fairlog
CMD ["fairlog", "up"]
