//! Which measured setting serves a problem.

use std::sync::{Arc, LazyLock};

use anycl_core::Target;
use anycl_kernels::{Params, Scalar, Setting};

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

    /// The user's setting for this very layer of a model.
    pub(crate) fn layer(&self, target: &Target, problem: &Problem) -> Option<(Setting, Origin)> {
        let layer = (Some(problem.taps()?), [problem.m, problem.n, problem.k]);
        let timed = |entry: &Entry| entry.is_for(target) && (entry.taps, entry.shape) == layer;
        let setting = nearest(target, &self.user, &timed, problem, Class::of(problem))?;
        Some((setting, Origin::User))
    }

    /// The setting for a problem from each source that has one, in order of preference.
    pub(crate) fn settings(&self, target: &Target, problem: &Problem) -> Vec<(Setting, Origin)> {
        let class = Class::of(problem);
        let user = |entry: &Entry| entry.is_for(target) && entry.taps.is_none();
        let timed = |entry: &Entry| user(entry) && entry.shape == [problem.m, problem.n, problem.k];
        let own = nearest(target, &self.user, &timed, problem, class)
            .or_else(|| nearest(target, &self.user, &user, problem, class));
        let shipped = self.shipped_settings(target, problem, class, |_| true);
        let own = own.map(|own| (own, Origin::User));
        own.into_iter().chain(shipped).collect()
    }

    /// The shipped setting for a [ragged](crate::plan::is_ragged) product. Only square tiles count,
    /// of which there are three.
    pub(crate) fn general(&self, target: &Target, problem: &Problem) -> Option<(Setting, Origin)> {
        let class = match Class::of(problem) {
            // Their entries with square tiles were measured on shallow products alone.
            Class::FewRows | Class::FewCols => return None,
            // Its entries include a kernel that needs a transposed copy.
            Class::Large => Class::Medium,
            class => class,
        };
        let is_square = |params| matches!(params, Params::Tiled(tile) if tile.m == tile.n);
        self.shipped_settings(target, problem, class, is_square)
            .next()
    }

    /// The nearest of the `wanted` kernels that were shipped for the device, and for its family.
    fn shipped_settings(
        &self,
        target: &Target,
        problem: &Problem,
        class: Class,
        wanted: fn(Params) -> bool,
    ) -> impl Iterator<Item = (Setting, Origin)> + use<> {
        let mut alike = *problem;
        if problem.input == Scalar::Bf16 {
            // The two 16-bit types run alike, so only `f16` is shipped.
            alike.input = Scalar::F16;
        }
        let find = |serves: &dyn Fn(&Entry) -> bool, origin| {
            let applies = |entry: &Entry| {
                serves(entry) && entry.taps.is_none() && wanted(entry.setting.params)
            };
            let setting = nearest(target, self.shipped(), &applies, &alike, class);
            setting.map(|setting| (setting, origin))
        };
        let (name, family) = (&target.profile.name, target.family());
        let named = find(&|entry| entry.device == *name, Origin::ShippedDevice);
        let is_related = |entry: &Entry| family.is_some() && entry.family == family;
        let related = find(&is_related, Origin::ShippedFamily);
        named.into_iter().chain(related)
    }
}

/// Of the entries for a problem's type and a class, the one that was measured on a similar shape and
/// whose tiles fill the device at least as well here as there.
fn nearest(
    target: &Target,
    entries: &[Entry],
    applies: &dyn Fn(&Entry) -> bool,
    problem: &Problem,
    class: Class,
) -> Option<Setting> {
    let suits = |entry: &&Entry| {
        (entry.element, entry.math, entry.class) == (problem.input, problem.math, class)
            && (entry.transposes.as_ref()).is_none_or(|pair| pair == problem.transposes())
            && applies(entry)
    };
    let score = |entry: &Entry| {
        let mut timed = *problem;
        ([timed.m, timed.n, timed.k], timed.batch) = (entry.shape, 1);
        let [there, here] = [&timed, problem].map(|p| occupancy(target, p, entry.setting));
        let score = entry.distance(problem) + OCCUPANCY_WEIGHT * (there? / here?).ln();
        Some((score, entry.setting))
    };
    let scores = entries.iter().filter(suits).filter_map(score);
    Some(scores.min_by(|x, y| x.0.total_cmp(&y.0))?.1)
}
