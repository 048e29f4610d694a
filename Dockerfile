FROM python:3.11-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/filmroom \
    && /opt/filmroom/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.11-slim
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /data filmroom \
    && install --directory --owner filmroom --group filmroom --mode 700 /data
COPY --from=build /opt/filmroom /opt/filmroom
ENV PATH=/opt/filmroom/bin:$PATH FILMROOM_HOME=/data
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
# http.client, because urllib would send the request to a proxy that the environment names.
HEALTHCHECK --interval=15s --timeout=5s --start-period=120s \
    CMD ["python", "-c", "import http.client, sys; c = http.client.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/healthz'); sys.exit(c.getresponse().status != 200)"]
ENTRYPOINT ["filmroom"]
CMD ["serve", "--host", "0.0.0.0"]
