# The toolbox for hosts that use published images. recipes.yaml has the assembled one.
FROM debian:trixie-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates curl git jq openssl socat \
 && rm -rf /var/lib/apt/lists/*
COPY kubectl /usr/bin/kubectl
CMD ["sh"]
