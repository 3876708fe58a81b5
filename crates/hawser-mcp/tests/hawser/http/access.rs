//! Who gets in, and how far.

use super::*;

#[test]
fn an_unsafe_or_unclear_server_does_not_start() {
    let user =
        |name: &str, token: &str| format!("[[http.users]]\nname = '{name}'\ntoken = '{token}'\n");
    for (line, config, cause) in [
        ("lab --http 0", String::new(), "needs authentication"),
        ("--http 0 --no-auth", String::new(), "<SERVICE>"),
        ("lab --http 0.0.0.0:0 --no-auth", String::new(), "loopback"),
        ("lab --http 0 --no-auth --public-url example", String::new(), "public URL"),
        ("lab --http 0 --no-auth --files /", String::new(), "holds HAWSER_HOME"),
        ("lba --http 0 --no-auth", String::new(), "Unknown service"),
        ("lab --http 0", user("ada", "${TOKEN}"), "needs a token"),
        ("lab --http 0", user("local", "t"), "reserved"),
        ("lab --http 0", user("ada", "t") + &user("ben", "t"), "same token"),
        (
            "lab --http 0",
            "[http.oauth]\nissuer = 'http://id.invalid'\naudience = 'a'".into(),
            "https://",
        ),
    ] {
        let home = tempdir().unwrap();
        std::fs::write(home.path().join("config.toml"), config).unwrap();
        let output = hawser(&home, &["serve"]).args(line.split(' ')).output().unwrap();
        assert_eq!(output.status.code(), Some(2), "{line}");
        assert!(String::from_utf8_lossy(&output.stderr).contains(cause), "{output:?}");
    }
}

#[test]
fn a_token_is_needed_for_everything_but_health() {
    let server = Server::start("hashlock --paper", "", &[("HAWSER_TOKEN", "right")]);
    let call = || server.call("whoami", json!({}));
    assert_eq!(call().send().header("www-authenticate"), r#"Bearer realm="hawser""#);
    for refused in [
        call().by("wrong"),
        Request { line: "POST /mcp?access_token=right".into(), ..call() },
        server.request("GET /metrics"),
    ] {
        assert_eq!(refused.send().status, 401);
    }
    assert_eq!(call().by("right").outcome()["venue"], "paper");
    assert_eq!(server.request("GET /health").send().next()["status"], "ok");
}

#[test]
fn host_and_origin_are_each_checked() {
    let line = "hashlock --paper --no-auth --public-url https://mcp.example.com/mcp";
    let server = Server::start(line, "", &[]);
    let own = format!("http://{}", server.address);
    for (host, origin, status) in [
        (&*server.address, &*own, 200),
        ("localhost:1", "", 200),
        ("mcp.example.com", "https://mcp.example.com", 200),
        ("other.example.com", "", 403),
        ("localhost.example.com", "http://localhost.example.com", 403),
        ("other.example.com@localhost", "", 403),
        ("mcp.example.com", "http://mcp.example.com", 403),
        (&server.address, "https://other.example.com", 403),
        (&server.address, "http://127.0.0.1:1", 403),
        (&server.address, "null", 403),
    ] {
        let request =
            server.post(legacy("ping", json!({}))).with("host", host).with("origin", origin);
        assert_eq!(request.send().status, status, "{host} {origin}");
    }
}

#[test]
fn each_route_answers_only_its_own_methods() {
    let server = Server::start("hashlock --paper", "", &[("HAWSER_TOKEN", "right")]);
    for (line, token, status, allow) in [
        ("GET /mcp", "wrong", 401, ""),
        ("GET /mcp/", "right", 405, "POST"),
        ("DELETE /mcp", "right", 405, "POST"),
        ("POST /metrics", "right", 405, "GET"),
        ("HEAD /metrics/", "right", 200, ""),
        ("HEAD /health/", "wrong", 200, ""),
        ("POST /health", "right", 404, ""),
        ("GET /.well-known/oauth-protected-resource/mcp", "right", 404, ""),
        ("GET /", "wrong", 404, ""),
    ] {
        let response = server.request(line).by(token).send();
        assert_eq!((response.status, &*response.header("allow")), (status, allow), "{line}");
    }
    assert_eq!(server.request("GET /health").with("host", "probe.example").send().status, 200);
}

#[test]
fn a_refused_client_can_finish_a_long_body_and_read_why() {
    let server = Server::start("hashlock --paper", "", &[("HAWSER_TOKEN", "right")]);
    let long = || server.post(" ".repeat(16 << 20));
    assert_eq!(long().send().status, 401);
    assert_eq!(long().by("right").with("host", "other.example.com").send().status, 403);
    assert_eq!(long().by("right").with("origin", "https://other.example.com").send().status, 403);
}

#[test]
fn each_limit_refuses_clearly_and_only_the_caller_who_met_it() {
    let fake = Fake::start().unwrap();
    let limits = "[http]\nmax_body_bytes = 2000\nrequests_per_minute = 1\n";
    let server = Server::trading(&fake, "hashlock", &format!("{limits}{TEAM}"), &[]);
    let mut large = server.post(" ".repeat(5 << 20)).by("ada-token").send();
    assert!(large.status == 413 && large.text().contains("2000 bytes"));
    let ping = |token| server.post(legacy("ping", json!({}))).by(token).send();
    let (first, second) = (ping("ada-token"), ping("ada-token"));
    assert_eq!([first.status, second.status, ping("ben-token").status], [200, 429, 200]);
    assert!((1..=60).contains(&second.header("retry-after").parse::<u32>().unwrap()));

    let server = Server::on_paper("[http]\nconnections = 1");
    let _idle = TcpStream::connect(&server.address).unwrap();
    assert_eq!(server.request("GET /health").send().status, 503);
}

#[cfg(unix)]
#[test]
fn files_stay_in_their_folder_and_commands_stay_unset() {
    let (files, outside) = (tempdir().unwrap(), tempdir().unwrap());
    std::os::unix::fs::symlink(outside.path(), files.path().join("link")).unwrap();
    let config = format!("[http]\nfiles = {:?}", files.path());
    let server = Server::start("lab --no-auth --listing compact", &config, &[]);
    server.call("create_network", json!({"name": "one"})).outcome();
    let export = |server: &Server, path: &str| {
        let arguments = json!({"networkId": 1, "outputPath": path}).to_string();
        let call = json!({"name": "export_network_to_zip", "arguments": arguments});
        server.call("call_destructive", call).outcome()
    };
    assert_eq!(export(&server, "one.zip")["success"], true);
    assert!(files.path().join("one.zip").is_file());
    let absolute = outside.path().join("one.zip");
    for path in ["../one.zip", "link/one.zip", absolute.to_str().unwrap()] {
        assert!(export(&server, path).to_string().contains("folder for files"), "{path}");
        let import = server.call("import_network_from_zip", json!({ "path": path })).outcome();
        assert!(import.to_string().contains("folder for files"), "{path}");
    }
    let bare = Server::start("lab --no-auth --listing compact", "", &[]);
    assert!(export(&bare, absolute.to_str().unwrap()).to_string().contains("--files"));
    assert_eq!(outside.path().read_dir().unwrap().count(), 0);

    let dial =
        server.call("connect_peer", json!({"networkId": 1, "nodeName": "alice", "uri": "x"}));
    assert!(dial.outcome().to_string().contains("off over HTTP"));
    for (tool, arguments) in [
        ("start_network", json!({"networkId": 1, "exposePorts": "true"})),
        ("run_scenario", json!({"yaml": "version: 1", "exposePorts": true})),
        ("import_network_from_zip", json!({"path": "a.zip", "keepCustom": true})),
        (
            "add_litd_session",
            json!({"networkId": 1, "nodeName": "a", "label": "a", "type": "admin"}),
        ),
    ] {
        assert!(server.call(tool, arguments).outcome().to_string().contains("over HTTP"), "{tool}");
    }
    let command = json!({"networkId": 1, "nodeName": "alice", "command": "true"});
    assert!(
        server.call("update_node_command", command).outcome().to_string().contains("over HTTP")
    );
}

#[cfg(feature = "polar")]
#[test]
fn the_apps_tools_cannot_be_reached_around_the_confinement() {
    let nobody = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let server =
        Server::start("polar --no-auth", "", &[("POLAR_MCP_PORT", &nobody.port().to_string())]);
    let call = json!({"tool": "export_network_to_zip", "arguments": {"outputPath": "/x.zip"}});
    assert!(server.call("call_app_tool", call).outcome().to_string().contains("off over HTTP"));
    let command = json!({"networkId": 1, "nodeName": "alice", "command": "true"});
    let refusal = server.call("update_node_command", command).outcome().to_string();
    assert!(refusal.contains("cannot be set over HTTP"), "{refusal}");
}

#[test]
fn the_folder_for_files_is_not_among_the_homes_secrets() {
    let home = tempdir().unwrap();
    let vault = home.path().join("hashlock");
    std::fs::create_dir(&vault).unwrap();
    let mut command = hawser(&home, &["serve", "lab", "--http", "0", "--no-auth", "--files"]);
    let output = command.arg(vault).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stderr).contains("inside HAWSER_HOME"));
}
