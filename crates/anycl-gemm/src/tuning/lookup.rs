//! Which measured setting serves a problem.

use std::sync::{Arc, LazyLock};

use anycl_core::Target;
use anycl_kernels::{Scalar, Setting};

use super::{Entry, Store, file};
use crate::plan::occupancy;
use crate::{Class, Origin, Problem};

/// How much an entry's occupancy counts, beside the distance between shapes. With it, shapes that
/// were not measured get closer to their best setting than by distance alone.
const OCCUPANCY_WEIGHT: f64 = 8.0;

static SHIPPED: LazyLock<Vec<Entry>> =
    LazyLock::new(|| file::parse(include_bytes!("shipped.json")).expect("shipped.json is sound"));

/// The measured settings that a planner may use.
#[derive(Clone, Debug, Default)]
pub struct Tuning {
    user: Arc<[Entry]>,
    /// Whether to plan as if no settings were shipped.
    pub ignore_shipped: bool,
}

impl Tuning {
    /// The user's entries, and the shipped ones.
    pub fn new(user: Vec<Entry>) -> Self {
        Self {
            user: user.into(),
            ignore_shipped: false,
        }
    }

    /// The same, from the user's usual file. If that cannot be read, the reason is logged.
    pub fn open_default() -> Self {
        let entries = Store::open_default().map_or(Ok(Vec::new()), |store| store.load());
        let entries = entries.inspect_err(|error| tracing::warn!("{error}; defaults are used"));
        Self::new(entries.unwrap_or_default())
    }

    /// Every entry, the user's first.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.user.iter().chain(self.shipped())
    }

    fn shipped(&self) -> &[Entry] {
        if self.ignore_shipped { &[] } else { &SHIPPED }
    }

    /// The setting for a problem from each source that has one, in order of preference.
    pub(crate) fn settings(
        &self,
        target: &Target,
        problem: &Problem,
    ) -> impl Iterator<Item = (Setting, Origin)> + use<> {
        let (profile, family) = (&target.profile, target.family());
        let shipped = self.shipped();
        let named = |entry: &Entry| entry.device == profile.name;
        let user = |entry: &Entry| named(entry) && entry.driver == profile.driver_version;
        let related = |entry: &Entry| family.is_some() && entry.family == family;
        let timed = |entry: &Entry| user(entry) && entry.shape == [problem.m, problem.n, problem.k];
        let exact = nearest(target, &self.user, &timed, problem);
        // The two 16-bit types run alike, so only `f16` is shipped.
        let input = match problem.input {
            Scalar::Bf16 => Scalar::F16,
            other => other,
        };
        let alike = &Problem { input, ..*problem };
        [
            (
                exact.or_else(|| nearest(target, &self.user, &user, problem)),
                Origin::User,
            ),
            (
                nearest(target, shipped, &named, alike),
                Origin::ShippedDevice,
            ),
            (
                nearest(target, shipped, &related, alike),
                Origin::ShippedFamily,
            ),
        ]
        .into_iter()
        .filter_map(|(setting, origin)| Some((setting?, origin)))
    }
}

/// Of the entries for a problem's type and class, the one that was measured on a similar shape and
/// whose tiles fill the device at least as well here as there.
fn nearest(
    target: &Target,
    entries: &[Entry],
    applies: &dyn Fn(&Entry) -> bool,
    problem: &Problem,
) -> Option<Setting> {
    let class = Class::of(problem);
    let suits = |entry: &&Entry| {
        (entry.element, entry.math, entry.class) == (problem.input, problem.math, class)
            && (entry.transposes.as_ref()).is_none_or(|pair| pair == problem.transposes())
            && applies(entry)
    };
    let score = |entry: &Entry| {
        let [m, n, k] = entry.shape;
        let timed = Problem {
            m,
            n,
            k,
            batch: 1,
            ..*problem
        };
        let [there, here] = [&timed, problem].map(|p| occupancy(target, p, entry.setting));
        let score = entry.distance(problem) + OCCUPANCY_WEIGHT * (there? / here?).ln();
        Some((score, entry.setting))
    };
    let scores = entries.iter().filter(suits).filter_map(score);
    Some(scores.min_by(|x, y| x.0.total_cmp(&y.0))?.1)
}
