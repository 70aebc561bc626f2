# The same files as `make image`, for those who have a container engine and no Debian 12.
FROM debian:12 AS build
RUN apt-get update -qq && apt-get install -qq -y --no-install-recommends make
WORKDIR /src
COPY . .
RUN make && scripts/image build/spate --rootfs /rootfs

FROM scratch
COPY --from=build /rootfs /
USER 65532:65532
ENV PATH=/usr/bin
ENTRYPOINT ["/usr/bin/spate"]
CMD ["controller"]
