//! The account service, whose errors come with HTTP 200.

use serde_json::{Value, json};

use super::{CODE, PASSWORD, State, TOKEN_PREFIX, text};

const MOST_FAILURES: u32 = 5;

pub(super) struct User {
    pub(super) email: &'static str,
    pub(super) first_name: &'static str,
    pub(super) last_name: &'static str,
    pub(super) uuid: String,
    /// That of the email address, then the primary one.
    pub(super) social_ids: [String; 2],
    /// By workspace.
    pub(super) roles: [Option<&'static str>; 2],
    pub(super) failures: u32,
}

impl User {
    pub(super) fn identities(&self) -> Value {
        let [by_email, primary] = &self.social_ids;
        json!([
            {"_id": by_email, "type": "email", "value": self.email, "verifiedOn": 1, "isDeleted": false},
            {"_id": primary, "type": "huly", "value": self.uuid, "verifiedOn": 1, "isDeleted": false},
        ])
    }
}

pub(super) fn token(user: usize, workspace: Option<usize>) -> String {
    format!("{TOKEN_PREFIX}.{user}.{}", workspace.map_or("account".to_owned(), |it| it.to_string()))
}

impl State {
    /// The user and the workspace of a token.
    pub(super) fn bearer(&self, given: &str) -> Option<(usize, Option<usize>)> {
        let workspaces = |user| [None, Some(0), Some(1)].map(|workspace| (user, workspace));
        (0..self.users.len())
            .flat_map(workspaces)
            .find(|(user, workspace)| token(*user, *workspace) == given)
    }

    pub(super) fn accounts(
        &mut self,
        method: &str,
        params: &Value,
        given: &str,
    ) -> Result<Value, &'static str> {
        self.requests.push(method.to_owned());
        if matches!(method, "login" | "loginOtp" | "validateOtp") {
            return self.log_in(method, params);
        }
        // A token that awaits its second factor fails quietly.
        if let Some((user, _)) = given.strip_suffix(".pending").and_then(|rest| self.bearer(rest)) {
            return match method {
                "verify2fa" if params["code"] == CODE => Ok(self.login_info(user, None)),
                "verify2fa" => Err("InvalidOtp"),
                "getLoginInfoByToken" => {
                    Ok(json!({"account": "00000000-0000-0000-0000-000000000000"}))
                }
                _ => Ok(json!([])),
            };
        }
        let (index, current) = self.bearer(given).ok_or("Unauthorized")?;
        let user = &self.users[index];
        match method {
            "getLoginInfoByToken" => Ok(self.login_info(index, current)),
            "getSocialIds" => Ok(user.identities()),
            "getPerson" => Ok(
                json!({"uuid": user.uuid, "firstName": user.first_name, "lastName": user.last_name}),
            ),
            "getUserWorkspaces" => {
                let own = self.stores.iter().zip(user.roles).filter(|(_, role)| role.is_some());
                let status = json!({"mode": "active", "isDisabled": false});
                Ok(own.map(|(it, _)| json!({"uuid": it.uuid, "name": it.name, "url": it.slug, "status": status})).collect())
            }
            "selectWorkspace" => {
                // An unknown slug opens another workspace.
                let named =
                    self.stores.iter().position(|store| params["workspaceUrl"] == *store.slug);
                let workspace = named.or(current).unwrap_or(0);
                user.roles[workspace].ok_or("Forbidden")?;
                let mut info = self.login_info(index, Some(workspace));
                (info["name"], info["socialId"]) = Default::default();
                Ok(info)
            }
            "getWorkspaceMembers" => {
                let workspace = current.ok_or("Forbidden")?;
                let member = |user: &User| {
                    Some(json!({"person": user.uuid, "role": user.roles[workspace]?}))
                };
                Ok(self.users.iter().filter_map(member).collect())
            }
            _ => Err("UnknownMethod"),
        }
    }

    fn log_in(&mut self, method: &str, params: &Value) -> Result<Value, &'static str> {
        let email = text(params, "email").trim().to_lowercase();
        if email.is_empty() || method == "login" && text(params, "password").is_empty() {
            return Err("BadRequest");
        }
        let index =
            self.users.iter().position(|user| user.email == email).ok_or("AccountNotFound")?;
        let failures = &mut self.users[index].failures;
        match method {
            "loginOtp" => return Ok(json!({"sent": true})),
            "validateOtp" if params["code"] != CODE => return Err("InvalidOtp"),
            "login" if *failures >= MOST_FAILURES => return Err("PasswordLoginLocked"),
            "login" if params["password"] != PASSWORD => {
                *failures += 1;
                return Err("AccountNotFound");
            }
            _ => *failures = 0,
        }
        let mut info = self.login_info(index, None);
        info["tfaRequired"] = self.switches.needs_second_factor.into();
        if self.switches.needs_second_factor {
            info["token"] = (token(index, None) + ".pending").into();
        }
        Ok(info)
    }

    fn login_info(&self, index: usize, workspace: Option<usize>) -> Value {
        let user = &self.users[index];
        let mut info = json!({
            "account": user.uuid,
            "name": format!("{} {}", user.first_name, user.last_name),
            "socialId": user.social_ids[0],
            "token": token(index, workspace),
        });
        if let Some(workspace) = workspace {
            info["workspace"] = self.stores[workspace].uuid.as_str().into();
            info["workspaceUrl"] = self.stores[workspace].slug.as_str().into();
            info["endpoint"] =
                format!("{}/_transactor", self.public_url().replacen("http", "ws", 1)).into();
            info["role"] = user.roles[workspace].into();
        }
        info
    }
}
