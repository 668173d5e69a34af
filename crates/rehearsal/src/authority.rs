//! A certificate authority for one run. Its key is never written down.

use anyhow::Result;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, CertifiedKey, DnType, IsCa, KeyPair,
};

pub struct CertificateAuthority(CertifiedIssuer<'static, KeyPair>);

impl CertificateAuthority {
    pub fn new() -> Result<Self> {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, "tf2kcc rehearsal");
        Ok(Self(CertifiedIssuer::self_signed(params, KeyPair::generate()?)?))
    }

    pub fn pem(&self) -> String {
        self.0.pem()
    }

    pub fn certify(&self, host: &str) -> Result<CertifiedKey<KeyPair>> {
        let signing_key = KeyPair::generate()?;
        let cert = CertificateParams::new([host.to_owned()])?.signed_by(&signing_key, &self.0)?;
        Ok(CertifiedKey { cert, signing_key })
    }
}
