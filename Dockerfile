# Hawser over Streamable HTTP, as a user without privileges.
#
#   docker build --tag hawser .
#   docker run --env HAWSER_TOKEN --publish 127.0.0.1:8080:8080 --volume hawser:/data hawser

FROM rust:1-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --profile packed --locked --package hawser-mcp --features quick-start

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --no-create-home --home-dir /data hawser \
    && install --directory --mode 0700 --owner hawser --group hawser /data
COPY --from=build /source/target/packed/hawser /usr/local/bin/hawser
COPY LICENSE-APACHE LICENSE-MIT /usr/share/doc/hawser/

# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
ENV HAWSER_HOME=/data
VOLUME /data
EXPOSE 8080
HEALTHCHECK CMD ["curl", "--fail", "--silent", "--noproxy", "*", "http://localhost:8080/health"]
# The lab is a second process and may start others, so something has to reap orphans.
ENTRYPOINT ["tini", "--", "hawser"]
CMD ["serve", "lab", "--http", "0.0.0.0:8080"]
