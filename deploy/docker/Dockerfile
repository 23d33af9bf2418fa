# The context is the unpacked archive of tools/package:
#
#   docker build --tag berth --file /opt/berth/deploy/docker/Dockerfile /opt/berth

FROM python:3.12-slim-bookworm AS cuda
COPY cuda-libraries.txt /
# The packages that `berth doctor` names, for the version of CUDA that the archive was built with.
RUN if grep -qx libcudart.so.12 /cuda-libraries.txt; then \
      set -- nvidia-cuda-runtime-cu12 nvidia-cuda-nvrtc-cu12 'nvidia-cudnn-cu12==9.10.*'; \
    else \
      set -- 'nvidia-cuda-runtime==13.*' 'nvidia-cuda-nvrtc==13.*' 'nvidia-cublas==13.*' \
        'nvidia-cudnn-cu13==9.*'; \
    fi && python3 -m pip install --no-cache-dir --target /cuda "$@"

FROM debian:12-slim
RUN groupadd --gid 10001 berth && useradd --uid 10001 --gid berth --no-log-init berth && \
    install -d -o berth -g berth /var/lib/berth /var/cache/berth
COPY --from=cuda /cuda /opt/berth/cuda
COPY licenses /opt/berth/licenses
COPY lib /opt/berth/lib
COPY bin /opt/berth/bin

# NVIDIA's container runtime adds the driver. Some clusters mount it in /usr/local/nvidia instead.
ENV PATH=/opt/berth/bin:$PATH \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib64 \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    BERTH_CACHE=/var/cache/berth
USER 10001:10001
EXPOSE 2222 2223
ENTRYPOINT ["berth"]
CMD ["serve", "--device=cuda:0", "--listen=0.0.0.0:2222", "--http=0.0.0.0:2223", \
     "--config=/etc/berth/berth.toml", "--tls-cert=/etc/berth/tls.crt", \
     "--tls-key=/etc/berth/tls.key", "--storage=/var/lib/berth", \
     "--state-dir=/var/lib/berth/.sessions"]
