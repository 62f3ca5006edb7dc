//! The server's side of SSH's transport (RFC 4253), with one choice of each algorithm that Go's client has:
//! Curve25519 (RFC 8731), Ed25519 (RFC 8709) and AES-GCM (RFC 5647). It carries one list of refs, so keys are never renewed.

use std::io;

use ring::signature::{Ed25519KeyPair, KeyPair};
use ring::{aead, agreement, digest::SHA256};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};

use crate::digest;

pub const KEY_TYPE: &str = "ssh-ed25519";
const IDENTITY: &str = "SSH-2.0-syncproof";
const CIPHER: &str = "aes128-gcm@openssh.com";
/// Each list of a `KEXINIT`, in its order. The cipher needs no MAC, yet older clients want to agree on one.
const ALGORITHMS: [&str; 10] = [
    "curve25519-sha256,curve25519-sha256@libssh.org",
    KEY_TYPE,
    CIPHER,
    CIPHER,
    "hmac-sha2-256",
    "hmac-sha2-256",
    "none",
    "none",
    "",
    "",
];
const LONGEST_PACKET: usize = 35_000;
const LONGEST_IDENTITY: u64 = 255;
const BLOCK: usize = 16;

const KEXINIT: u8 = 20;
const NEWKEYS: u8 = 21;
const KEX_ECDH_REPLY: u8 = 31;

fn malformed<E>(_: E) -> io::Error {
    io::ErrorKind::InvalidData.into()
}

/// Writes SSH's data types.
#[derive(Clone, Default)]
pub struct Message(Vec<u8>);

impl Message {
    pub fn new(kind: u8) -> Self {
        Self(vec![kind])
    }

    pub fn raw(mut self, bytes: impl AsRef<[u8]>) -> Self {
        self.0.extend(bytes.as_ref());
        self
    }

    pub fn number(self, number: u32) -> Self {
        self.raw(number.to_be_bytes())
    }

    pub fn string(self, bytes: impl AsRef<[u8]>) -> Self {
        self.number(bytes.as_ref().len() as u32).raw(bytes)
    }

    /// A positive `mpint`: no leading zero, but for one that keeps the sign bit clear.
    fn integer(self, digits: &[u8]) -> Self {
        let digits = &digits[digits.iter().take_while(|digit| **digit == 0).count()..];
        let sign = digits.first().filter(|first| **first >= 0x80).map(|_| &0);
        self.string(sign.into_iter().chain(digits).copied().collect::<Vec<_>>())
    }

    fn hash(&self) -> ring::digest::Digest {
        ring::digest::digest(&SHA256, &self.0)
    }
}

/// Reads SSH's data types.
pub struct Fields<'a>(pub &'a [u8]);

impl<'a> Fields<'a> {
    fn take(&mut self, count: usize) -> io::Result<&'a [u8]> {
        self.0.split_off(..count).ok_or_else(|| malformed(()))
    }

    pub fn byte(&mut self) -> io::Result<u8> {
        Ok(self.take(1)?[0])
    }

    pub fn number(&mut self) -> io::Result<u32> {
        self.take(4)?.try_into().map(u32::from_be_bytes).map_err(malformed)
    }

    pub fn string(&mut self) -> io::Result<&'a [u8]> {
        self.number().and_then(|length| self.take(length as usize))
    }
}

pub struct HostKey(Ed25519KeyPair);

impl HostKey {
    pub fn generate() -> Self {
        Self(Ed25519KeyPair::from_seed_unchecked(&digest::random::<32>()).expect("any 32 bytes are a seed"))
    }

    pub fn public(&self) -> Vec<u8> {
        Message::default().string(KEY_TYPE).string(self.0.public_key()).0
    }

    fn sign(&self, bytes: &[u8]) -> Vec<u8> {
        Message::default().string(KEY_TYPE).string(self.0.sign(bytes)).0
    }
}

/// The cipher of one direction.
struct Cipher {
    key: aead::LessSafeKey,
    fixed: u32,
    counter: u64,
}

impl Cipher {
    fn new(vector: &[u8], key: &[u8]) -> io::Result<Self> {
        let key = aead::LessSafeKey::new(aead::UnboundKey::new(&aead::AES_128_GCM, &key[..BLOCK]).map_err(malformed)?);
        let counter = u64::from_be_bytes(vector[4..12].try_into().map_err(malformed)?);
        Ok(Self { key, fixed: Fields(vector).number()?, counter })
    }

    fn next_nonce(&mut self) -> io::Result<aead::Nonce> {
        let nonce = Message::default().number(self.fixed).raw(self.counter.to_be_bytes());
        self.counter = self.counter.wrapping_add(1);
        aead::Nonce::try_assume_unique_for_key(&nonce.0).map_err(malformed)
    }
}

pub struct Transport<S> {
    stream: BufReader<S>,
    incoming: Option<Cipher>,
    outgoing: Option<Cipher>,
}

impl<S: AsyncRead + AsyncWrite + Unpin> Transport<S> {
    /// Returns once keys are exchanged.
    pub async fn accept(stream: S, host_key: &HostKey) -> io::Result<Self> {
        let mut this = Self { stream: BufReader::new(stream), incoming: None, outgoing: None };
        this.stream.write_all(format!("{IDENTITY}\r\n").as_bytes()).await?;
        let mut client = String::new();
        (&mut this.stream).take(LONGEST_IDENTITY).read_line(&mut client).await?;
        let offer = ALGORITHMS.iter().fold(Message::new(KEXINIT).raw(digest::random::<16>()), Message::string).raw([0; 5]);
        this.send(offer.clone()).await?;
        let (their_offer, opening) = (this.receive().await?, this.receive().await?);
        let mut fields = Fields(&opening);
        let theirs = fields.byte().and_then(|_| fields.string())?;

        let private = agreement::EphemeralPrivateKey::generate(&agreement::X25519, &ring::rand::SystemRandom::new());
        let private = private.map_err(malformed)?;
        let ours = private.compute_public_key().map_err(malformed)?;
        let peer = agreement::UnparsedPublicKey::new(&agreement::X25519, theirs);
        let secret =
            agreement::agree_ephemeral(private, &peer, |secret| Message::default().integer(secret)).map_err(malformed)?;
        let public = host_key.public();
        let said = [client.trim_end().as_bytes(), IDENTITY.as_bytes(), &their_offer, &offer.0, &public, theirs, ours.as_ref()];
        let exchange = said.iter().fold(Message::default(), Message::string).raw(&secret.0).hash();
        this.send(Message::new(KEX_ECDH_REPLY).string(&public).string(&ours).string(host_key.sign(exchange.as_ref()))).await?;
        this.send(Message::new(NEWKEYS)).await?;
        this.receive().await?;

        let derive = |letter: &str| secret.clone().raw(exchange).raw(letter).raw(exchange).hash();
        this.incoming = Some(Cipher::new(derive("A").as_ref(), derive("C").as_ref())?);
        this.outgoing = Some(Cipher::new(derive("B").as_ref(), derive("D").as_ref())?);
        Ok(this)
    }

    pub async fn send(&mut self, Message(payload): Message) -> io::Result<()> {
        // The length counts towards the blocks only while it is treated like the rest.
        let aligned = 1 + payload.len() + if self.outgoing.is_some() { 0 } else { 4 };
        let padding = 4 + (BLOCK - (aligned + 4) % BLOCK) % BLOCK;
        let mut body = Message::new(padding as u8).raw(payload).raw(vec![0; padding]).0;
        let length = (body.len() as u32).to_be_bytes();
        if let Some(cipher) = &mut self.outgoing {
            let nonce = cipher.next_nonce()?;
            cipher.key.seal_in_place_append_tag(nonce, aead::Aad::from(length), &mut body).map_err(malformed)?;
        }
        self.stream.write_all(&[&length[..], &body].concat()).await
    }

    pub async fn receive(&mut self) -> io::Result<Vec<u8>> {
        let length = self.stream.read_u32().await?;
        if length as usize > LONGEST_PACKET {
            return Err(malformed(()));
        }
        let mut body = vec![0; length as usize + self.incoming.as_ref().map_or(0, |_| aead::MAX_TAG_LEN)];
        self.stream.read_exact(&mut body).await?;
        if let Some(cipher) = &mut self.incoming {
            let nonce = cipher.next_nonce()?;
            cipher.key.open_in_place(nonce, aead::Aad::from(length.to_be_bytes()), &mut body).map_err(malformed)?;
        }
        let mut fields = Fields(&body);
        let payload = (length as usize).checked_sub(1 + usize::from(fields.byte()?)).ok_or_else(|| malformed(()))?;
        fields.take(payload).map(Vec::from)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_integer_has_no_leading_zero_unless_it_would_read_as_negative() {
        let written = |digits: &[u8]| Message::default().integer(digits).0;
        assert_eq!(written(&[0, 0, 0x7f, 1]), [0, 0, 0, 2, 0x7f, 1]);
        assert_eq!(written(&[0, 0x80]), [0, 0, 0, 2, 0, 0x80]);
    }

    #[test]
    fn a_field_that_is_cut_short_is_an_error() {
        assert!(Fields(&[0, 0, 0, 9, 1]).string().is_err());
    }
}
