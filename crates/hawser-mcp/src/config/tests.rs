use super::*;
use crate::services;

const FULL: &str = "version = 1 # é\nlog = \"info\"\n\n[serve]\nread_only = true\n\
    toolsets = [\"a\", \"b\"]\n\n[lab]\nidle_minutes = 0.5\n";

fn load_with(file: impl AsRef<[u8]>, log: Option<&str>) -> Result<Config, String> {
    let home = tempfile::tempdir().unwrap();
    let path = home.path().join("config.toml");
    std::fs::write(&path, &file).unwrap();
    let loaded = Config::from_variables(&services::settings(services::ALL), |name| match name {
        "HAWSER_HOME" => home.path().to_str().map(str::to_owned),
        "HAWSER_LOG" => log.map(str::to_owned),
        _ => None,
    });
    assert_eq!(std::fs::read(&path).unwrap(), file.as_ref());
    loaded
        .map(|config| Config { home: PathBuf::new(), ..config })
        .map_err(|error| error.to_string().replace(&format!("{}, ", path.display()), ""))
}

fn load(file: impl AsRef<[u8]>) -> Result<Config, String> {
    load_with(file, None)
}

#[test]
fn without_a_file_the_defaults_hold_and_the_home_is_absolute_and_not_created() {
    let home = |name: &str| (name == "HAWSER_HOME").then(|| "no-such-home".to_owned());
    let config = Config::from_variables(&[], home).unwrap();
    assert_eq!(config.home, std::env::current_dir().unwrap().join("no-such-home"));
    assert!(!config.home.exists());
    assert_eq!(config.lab.idle_limit(), Some(Duration::from_secs(30 * 60)));
    assert_eq!(load("[lab]\n[serve]").unwrap(), Config::default());
}

#[test]
fn every_key_is_read() {
    let config = load(FULL).unwrap();
    assert_eq!(config.log.as_deref(), Some("info"));
    assert_eq!(
        config.serve,
        ServeConfig { read_only: true, toolsets: vec!["a".into(), "b".into()], listing: None }
    );
    assert_eq!(config.lab.idle_limit(), Some(Duration::from_secs(30)));
    assert_eq!(load("lab.idle_minutes = 0").unwrap().lab.idle_limit(), None);
}

#[test]
fn a_variable_beats_the_file() {
    assert_eq!(load_with(FULL, Some("debug")).unwrap().log.as_deref(), Some("debug"));
    assert!(
        load_with(FULL, Some("loud")).unwrap_err().starts_with("HAWSER_LOG: Unknown log level")
    );
}

#[test]
fn marks_and_line_ends_change_nothing_and_utf16_needs_its_mark() {
    let expected = load(FULL).unwrap();
    for text in [FULL.to_owned(), format!("\u{feff}{}", FULL.replace('\n', "\r\n"))] {
        assert_eq!(load(&text).unwrap(), expected);
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            let bytes: Vec<u8> = text.encode_utf16().flat_map(order).collect();
            if text.starts_with('\u{feff}') {
                assert_eq!(load(bytes).unwrap(), expected);
            } else {
                assert!(load(bytes).unwrap_err().contains("UTF-16 with a byte order mark"));
            }
        }
    }
}

#[test]
fn all_unknown_keys_are_given_with_their_lines_and_the_nearest() {
    assert_eq!(
        load("[serve]\r\n\r\nreadonly = true\r\n[labs]\r\n").unwrap_err(),
        "line 3: 'serve.readonly' is not known (did you mean 'read_only'?).\n\
         line 4: 'labs' is not known (did you mean 'lab'?)."
    );
}

#[test]
fn a_fault_names_its_line_and_cause() {
    let cases: [(&[u8], &str); 12] = [
        (
            b"[[http.users]]\nname = 'a'\n[[http.users]]\nname = 'b'\ntokn = 'c'",
            "line 5: 'http.users[1].tokn' is not",
        ),
        (b"[[http.users]]\ntoken = unquoted", "line 2: Not valid TOML: "),
        (b"[serve]\nlisting = 'short'", "line 2: 'serve.listing' must be"),
        (b"[lab]\nidle_minutes = -1", "line 2: 'lab.idle_minutes' must be at least 0"),
        (b"[lab]\nidle_minutes = nan", "line 2: 'lab.idle_minutes' must be a number"),
        (b"[serve]\ntoolsets = [true]", "line 2: 'serve.toolsets[0]' must be text"),
        (b"\nlog = 'loud'", "line 2: Unknown log level 'loud'"),
        (b"\nversion = 0", "line 2: 'version' must be at least 1"),
        (b"\nhome = '/a'", "line 2: 'home' is not known"),
        (b"log = 'info'\nlog = 'warn'", "line 2: Not valid TOML: duplicate key"),
        (b"\n\n# caf\xe9\n", "line 3: The text is not valid UTF-8"),
        (b"\xff\xfe\n\0#", "line 2: The text is not valid UTF-8 or UTF-16"),
    ];
    for (file, expected) in cases {
        let problem = load(file).unwrap_err();
        assert!(problem.starts_with(expected), "{problem}");
    }
}

#[test]
fn a_newer_version_is_the_only_complaint() {
    let files: [&[u8]; 3] =
        [b"novel = 1\nversion = 2", b"\nversion = '2'\n[[[novel", b"# \xe9\nversion = 2"];
    for file in files {
        assert_eq!(
            load(file).unwrap_err(),
            "line 2: The file is of version 2, and this Hawser reads version 1. Upgrade Hawser."
        );
    }
}

#[test]
fn a_fault_never_quotes_a_credential() {
    for file in ["[http.users]\nname = 'a'\ntoken = 'hush'", "[[http.users]]\ntoken = ['hush']"] {
        let fault = load(file).unwrap_err();
        assert!(fault.contains("must be") && !fault.contains("hush"), "{fault}");
    }
}

#[test]
fn a_service_adds_its_section_and_its_users_key() {
    #[derive(JsonSchema)]
    #[expect(dead_code, reason = "only its schema is used")]
    struct Mail {
        password: String,
    }
    let mail = ServiceSettings {
        name: "mail",
        variables: &[],
        check_section: Some(|section| SectionFault::by_schema::<Mail>("mail", section)),
        has_user_token: true,
    };
    let home = tempfile::tempdir().unwrap();
    let load = |services: &[ServiceSettings], file: &str| {
        std::fs::write(home.path().join("config.toml"), file).unwrap();
        let variable =
            |name: &str| (name == "HAWSER_HOME").then(|| home.path().display().to_string());
        Config::from_variables(services, variable).map_err(|error| error.to_string())
    };
    let file = "[mail]\npassword = 'hush'\n[[http.users]]\nname = 'ada'\nmail_token = 'hers'";
    let config = load(&[mail], file).unwrap();
    assert_eq!(config.section("mail")["password"], "hush");
    assert_eq!(config.http.users[0].token_for("mail").unwrap().expose(), "hers");
    assert!(!format!("{config:?}").contains("hush") && !format!("{config:?}").contains("hers"));

    let unknown = load(&[], file).unwrap_err();
    assert!(
        unknown.contains("'mail' is not known") && unknown.contains("mail_token' is not known")
    );
    assert!(load(&[mail], "[mails]").unwrap_err().contains("did you mean 'mail'?"));
    let fault = load(&[mail], "[mail]\npassword = ['hush']").unwrap_err();
    assert!(
        fault.contains("line 2: 'mail.password' must be") && !fault.contains("hush"),
        "{fault}"
    );
}

#[test]
fn a_fault_of_syntax_quotes_no_value() {
    for value in ["https://rpc.example/KEY", "“https://rpc.example/KEY”"] {
        let problem = load(format!("\nrpc = {value}").as_bytes()).unwrap_err();
        assert!(problem.starts_with("line 2: ") && !problem.contains("KEY"), "{problem}");
    }
}
