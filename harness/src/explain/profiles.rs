//! Settings that differ from another in one way.

use super::Lab;
use crate::error::Result;
use crate::generate;
use crate::matrix::Setting;
use crate::suite::{Flags, Profile};

impl Lab<'_> {
    /// A known profile is used if it has these flags, since its builds may be at hand.
    pub(super) fn with_flags(
        &self,
        setting: &Setting,
        flags: Vec<String>,
        host_flags: Vec<String>,
    ) -> Setting {
        let host_flags = if self.case.kernel().is_some() { Vec::new() } else { host_flags };
        let sorted = |flags: &[String]| {
            let mut options = Flags::new(flags).options();
            options.sort();
            options.concat()
        };
        let jit = setting.profile.jit;
        let known = self.profiles.iter().find(|known| {
            sorted(&known.flags) == sorted(&flags)
                && known.jit == jit
                && (self.case.kernel().is_some() || known.host_flags == host_flags)
        });
        let name =
            [sorted(&flags), host_flags.clone(), Vec::from_iter(jit.then(|| "jit".to_owned()))]
                .concat()
                .join(" ");
        let profile = known.cloned().unwrap_or(Profile { name, flags, host_flags, jit });
        Setting { profile, ..setting.clone() }
    }

    /// `flags` take the place of those that they contradict.
    pub(super) fn with(&self, setting: &Setting, flags: &str) -> Setting {
        let changed =
            Flags::new(&setting.profile.flags).overridden_by(&Flags::new(flags.split(' ')));
        self.with_flags(setting, changed.words(), setting.profile.host_flags.clone())
    }

    /// With every float operation rounded as written.
    pub(super) fn strict(&self, setting: &Setting) -> Setting {
        let flags = Flags::new(&setting.profile.flags);
        let is_strict =
            flags.float_mode() == crate::value::FloatMode::Strict && self.case.project().is_none();
        if is_strict {
            setting.clone()
        } else {
            self.with_flags(setting, flags.strict().words(), setting.profile.host_flags.clone())
        }
    }

    pub(super) fn at_level(&self, setting: &Setting, level: u8) -> Setting {
        self.with(setting, &format!("-Xptxas -O{level}"))
    }

    /// The build in which the compiler does least.
    pub(super) fn plainest(&self, setting: &Setting) -> Setting {
        let name = self.case.plainest_profile();
        self.setting(&setting.variant, setting.release, name, setting.arch)
    }

    /// With a header of ours before each source. Its path differs between machines, so `label` names it.
    pub(super) fn with_header(
        &self,
        setting: &Setting,
        label: &str,
        text: &str,
    ) -> Result<Setting> {
        let mut setting = setting.clone();
        setting.profile.name += &format!(" with {label}");
        setting.profile.flags.extend(["-include".to_owned(), generate::keep("probe.h", text)?]);
        Ok(setting)
    }
}

/// A setting in a sentence.
pub(super) fn name(setting: &Setting) -> String {
    let variant = (setting.variant != crate::suite::BASE).then(|| format!(", {}", setting.variant));
    format!("{} `{}`{}", setting.release, setting.profile.name, variant.unwrap_or_default())
}
