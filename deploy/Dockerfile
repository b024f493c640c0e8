FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked

FROM debian:bookworm-slim
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates tzdata \
  && rm -rf /var/lib/apt/lists/* \
  && useradd --system --home-dir /var/lib/tooldef tooldef \
  && install --directory --owner tooldef /var/lib/tooldef /var/lib/tooldef/files
COPY --from=build /source/target/release/tooldef /usr/local/bin/
USER tooldef
WORKDIR /var/lib/tooldef/files
ENV TOOLDEF_DATABASE_URL=sqlite:///var/lib/tooldef/tooldef.db TOOLDEF_LOG_FORMAT=json
EXPOSE 8080
ENTRYPOINT ["tooldef", "--definitions", "/etc/tooldef/tools.toml"]
CMD ["serve", "--http", "0.0.0.0:8080", "--watch"]
