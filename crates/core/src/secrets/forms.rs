//! Credentials that their own form, or the command around them, gives away.

use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

use super::keys::KeyClaim;
use super::looks::{bears_out, has_random_part};

/// How issuers start their tokens. Most are among those that Gitleaks knows.
pub const TOKEN_STARTS: &[&str] = &[
    "AIza",
    "ya29.",
    "GOCSPX-",
    "1//0",
    "AKIA",
    "ASIA",
    "ghp_",
    "gho_",
    "ghu_",
    "ghs_",
    "ghr_",
    "github_pat_",
    "glpat-",
    "glrt-",
    "gldt-",
    "glptt-",
    "xoxb-",
    "xoxp-",
    "xoxa-",
    "xoxs-",
    "xoxe-",
    "xapp-",
    "sk_live_",
    "sk_test_",
    "rk_live_",
    "rk_test_",
    "whsec_",
    "sk-",
    "SG.",
    "xkeysib-",
    "npm_",
    "pypi-",
    "rubygems_",
    "dckr_pat_",
    "hf_",
    "hvs.",
    "hvb.",
    "dapi",
    "dop_v1_",
    "doo_v1_",
    "dp.pt.",
    "dp.st.",
    "dt0c01.",
    "glsa_",
    "glc_",
    "sntrys_",
    "sntryu_",
    "NRAK-",
    "PMAK-",
    "pul-",
    "lin_api_",
    "ntn_",
    "shpat_",
    "shpss_",
    "sq0atp-",
    "pscale_pw_",
    "pscale_tkn_",
    "ATATT",
    "AKCp",
    "tskey-",
    "AGE-SECRET-KEY-",
    "ops_eyJ",
];
const SHORTEST_TOKEN_REST: usize = 16;
const LONGEST_TOKEN_REST: usize = 512;

/// The token at a position, where one of [`TOKEN_STARTS`] may be in any case.
pub fn token_at<'t>(text: &'t str, position: usize, start: &str) -> Option<&'t str> {
    let is_in_token = |it: char| it.is_ascii_alphanumeric() || "_-".contains(it);
    let rest = text[position..].strip_prefix(start)?;
    let length = rest.chars().take(LONGEST_TOKEN_REST).take_while(|it| is_in_token(*it)).count();
    let is_token = !text[..position].ends_with(is_in_token)
        && length >= SHORTEST_TOKEN_REST
        && (has_random_part(&rest[..length]) || !rest[..length].contains(['-', '_']));
    is_token.then(|| &text[position..position + start.len() + length])
}

pub struct Form {
    /// A text without it is not searched, so most runs compile few patterns.
    pub sign: &'static str,
    /// Its first group is the secret.
    pattern: &'static str,
    /// What the secret must bear out; none if the pattern says enough.
    claim: Option<KeyClaim>,
    compiled: OnceLock<Regex>,
}

const fn form(sign: &'static str, pattern: &'static str, claim: Option<KeyClaim>) -> Form {
    Form { sign, pattern, claim, compiled: OnceLock::new() }
}

const PASSWORD: Option<KeyClaim> = Some(KeyClaim::Password);
const VAGUE: Option<KeyClaim> = Some(KeyClaim::Vague);
const FAINT: Option<KeyClaim> = Some(KeyClaim::Faint);

pub static FORMS: [Form; 32] = [
    form("private key", r"(-----BEGIN [A-Z0-9 ]*PRIVATE KEY)", None),
    form(".eyJ", r"\b(eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,})", None),
    form(".atlasv1.", r"(\w+\.atlasv1\.[\w=-]{20,})", None),
    form(":AA", r"([0-9]{8}:AA[\w-]{30,})", None),
    // After a port, an `@` is in the path or the query.
    form("@", r#"://[^/:?\s"']*:([0-9]*[^0-9/?\s"'][^\s"'@]*|[0-9]+)@"#, PASSWORD),
    form("@", r#"://([\w.~%-]+):?@"#, FAINT),
    form("@tcp(", r"\w:([^\s:]+)@tcp\(", PASSWORD),
    form("@unix(", r"\w:([^\s:]+)@unix\(", PASSWORD),
    form("jdbc:oracle", r"jdbc:oracle:\w+:\w+/([^\s@]+)@", PASSWORD),
    form(
        "hook",
        r#"https://(?:hooks?\.[\w.-]+|[^\s"'?]+/(?:web)?hook(?:s|b2)?)/([^\s"'?]+)"#,
        FAINT,
    ),
    form("code=", r"[?&]code=([\w%=-]+)", FAINT),
    form("mysql", r#"\bmysql\w* (?:[^\n|;&]* )?-p["']?([^\s"']+)"#, PASSWORD),
    form("mongo", r#"\bmongo\w* (?:[^\n|;&]* )?-p +["']?([^\s"']+)"#, PASSWORD),
    form(" login ", r#" login (?:[^\n|;&]* )?-p +["']?([^\s"']+)"#, PASSWORD),
    form("sqlcmd", r#"\bsqlcmd (?:[^\n|;&]* )?-P *["']?([^\s"']+)"#, PASSWORD),
    form("redis-cli", r#"\bredis-cli (?:[^\n|;&]* )?-a +["']?([^\s"']+)"#, PASSWORD),
    form("ldap", r#"\bldap\w+ (?:[^\n|;&]* )?-w +["']?([^\s"']+)"#, PASSWORD),
    form(
        "rabbitmqctl",
        r#"\brabbitmqctl +(?:add_user|change_password) +\S+ +["']?([^\s"']+)"#,
        PASSWORD,
    ),
    form("pass:", r#" -pass\w* +["']?pass:([^\s"']+)"#, PASSWORD),
    form("pgpass", r#"[\w*]:(?:[0-9]+|\*):[\w*-]+:[\w*-]+:([^\s"']+)"#, PASSWORD),
    form("vault login", r"\bvault login +(\S+)", FAINT),
    form("smbclient", r#"\bsmbclient (?:[^\n|;&]* )?-U *["']?[^\s%]+%([^\s"']+)"#, PASSWORD),
    form("chpasswd:", r"\bchpasswd:\s+(?:expire: \w+\s+)?list:[\s|-]+\w+:(\S+)", PASSWORD),
    form("lftp", r#"\blftp (?:[^\n|;&]* )?-u +["']?[^\s,]+,([^\s"']+)"#, PASSWORD),
    form("basic ", r"\bBasic ([A-Za-z0-9+/]{12,}=*)(?:$|[^\w-])", FAINT),
    form("sshpass", r#"\bsshpass +-p *["']?([^\s"']+)"#, PASSWORD),
    form(
        "curl ",
        r#"\bcurl (?:(?:[^\n|;&]|\\\n)*\s)?(?:-u|--user)[ =]*["']?[^\s:"']*:([^\s"']+)"#,
        PASSWORD,
    ),
    form(
        "passw",
        r#"\b(?:echo|printf) +(?:-n +)?["']?(?:\w+:)?([^\s"'|]+)["']? *\|[^\n|]*(?:chpasswd|passwd --stdin|--password-stdin)"#,
        PASSWORD,
    ),
    form("htpasswd", r#"\bhtpasswd +-\w*b\w* +(?:-\w+ +)*\S+ +\S+ +["']?([^\s"']+)"#, PASSWORD),
    form("identified ", r#"(?i)\bidentified +(?:with +\w+ +)?by +\\?["']([^"'\\]+)"#, PASSWORD),
    form("net user", r#"(?i)\bnet user +(?:/add +)?\S+ +["']?([^\s"']+)"#, VAGUE),
    form("-SecureString", r#"(?i)ConvertTo-SecureString +(?:-\w+ +)*["']([^"']+)"#, PASSWORD),
];

impl Form {
    pub fn secrets_in<'t>(&self, text: &'t str) -> impl Iterator<Item = &'t str> {
        let compile = || RegexBuilder::new(self.pattern).unicode(false).build();
        let pattern = self.compiled.get_or_init(|| compile().expect("a valid pattern"));
        let found =
            pattern.captures_iter(text.as_bytes()).filter_map(|it| text.get(it.get(1)?.range()));
        found.filter(|secret| self.claim.is_none_or(|claim| bears_out(claim, secret)))
    }
}
