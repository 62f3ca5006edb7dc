//! The server's side of a SOCKS 5 greeting (RFC 1928) with a password (RFC 1929).

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr};

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

pub const VERSION: u8 = 5;
const BY_PASSWORD: u8 = 2;
const IPV4: u8 = 1;
const IPV6: u8 = 4;

async fn counted(stream: &mut (impl AsyncRead + Unpin)) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; stream.read_u8().await?.into()];
    stream.read_exact(&mut bytes).await.map(|_| bytes)
}

/// Returns the host that the client wants, and tells it that it is connected. Nothing is dialled.
pub async fn accept(stream: &mut (impl AsyncRead + AsyncWrite + Unpin), password: &str) -> io::Result<String> {
    let (_version, _methods) = (stream.read_u8().await?, counted(stream).await?);
    stream.write_all(&[VERSION, BY_PASSWORD]).await?;
    let (version, _user, given) = (stream.read_u8().await?, counted(stream).await?, counted(stream).await?);
    let is_wrong = given != password.as_bytes();
    stream.write_all(&[version, is_wrong.into()]).await?;
    if is_wrong {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    let [.., address_type] = stream.read_u32().await?.to_be_bytes();
    let host = match address_type {
        IPV4 => Ipv4Addr::from(stream.read_u32().await?).to_string(),
        IPV6 => format!("[{}]", Ipv6Addr::from(stream.read_u128().await?)),
        _ => String::from_utf8_lossy(&counted(stream).await?).into(),
    };
    let _port = stream.read_u16().await?;
    stream.write_all(&[VERSION, 0, 0, IPV4, 0, 0, 0, 0, 0, 0]).await.map(|()| host)
}

#[cfg(test)]
mod tests {
    use super::*;

    async fn greet(password: &[u8; 2]) -> io::Result<String> {
        let (mut client, mut server) = tokio::io::duplex(256);
        let greeting = [b"\x05\x01\x02\x01\x01u\x02", &password[..], b"\x05\x01\x00\x03\x09a.invalid\x00\x16"];
        client.write_all(&greeting.concat()).await?;
        accept(&mut server, "pw").await
    }

    #[tokio::test]
    async fn only_the_password_opens_a_connection() {
        assert_eq!(greet(b"pw").await.unwrap(), "a.invalid");
        assert_eq!(greet(b"no").await.unwrap_err().kind(), io::ErrorKind::PermissionDenied);
    }
}
