//! Connections into a pod, by way of the API server.

use k8s_openapi::api::core::v1::Pod;
use kube::api::{AttachParams, AttachedProcess};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite};

use super::{Api, demand};
use crate::error::{Attempt, Error, Result};
use crate::{model::Key, wait};

const BUFFER: Option<usize> = Some(1 << 17);

impl Api {
    fn pods(&self, pod: &Key) -> kube::Api<Pod> {
        kube::Api::namespaced(self.client.clone(), &pod.namespace)
    }

    pub async fn forward(&self, pod: &Key, port: u16) -> Result<impl AsyncRead + AsyncWrite + Send + Unpin + use<>> {
        let action = format!("reach port {port} of {pod}");
        let mut forward = demand(&action, self.pods(pod).portforward(&pod.name, &[port])).await?;
        forward.take_stream(port).ok_or_else(|| Error::action(action, "the port was not forwarded"))
    }

    /// Starts a program in a container, with its standard input and output.
    pub async fn exec(&self, pod: &Key, container: &str, command: Vec<String>) -> Result<AttachedProcess> {
        let streams = AttachParams::default().container(container).stdin(true).stderr(false);
        let streams = AttachParams { max_stdin_buf_size: BUFFER, max_stdout_buf_size: BUFFER, ..streams };
        demand(&format!("run a program in {pod}"), self.pods(pod).exec(&pod.name, command, &streams)).await
    }

    pub async fn output_of(&self, pod: &Key, container: &str, script: &str) -> Result<String> {
        let mut process = self.exec(pod, container, ["sh", "-c", script].map(Into::into).into()).await?;
        let (action, mut text) = (format!("read from {pod}"), String::new());
        let mut output = process.stdout().ok_or_else(|| Error::action(&action, "it has no output"))?;
        wait::within(&action, async { output.read_to_string(&mut text).await.attempt(&action) }).await.map(|_| text)
    }
}
