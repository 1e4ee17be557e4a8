FROM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
RUN make image-root VERSION=$VERSION

FROM scratch
COPY --from=build /src/dist/root/ /
COPY --from=build --chown=65532:65532 /src/dist/writable/ /
USER 65532:65532
ENV WATCHBILL_DATA=/data WATCHBILL_LISTEN=0.0.0.0:8080
VOLUME /data
EXPOSE 8080
ENTRYPOINT ["/watchbill"]
CMD ["serve"]
