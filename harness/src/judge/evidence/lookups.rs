//! Placeholder until merged.
use super::World;
use crate::history::{Entry, Record};
#[derive(Default)]
pub struct Lookups(Vec<(String, String)>);
impl Lookups {
    pub fn observe(&mut self, record: &Record) {
        match &record.entry {
            Entry::StepStarted(_) => self.0.clear(),
            Entry::Lookup { host, address } => self.0.push((host.clone(), address.clone())),
            _ => {}
        }
    }
    pub fn outside(&self, _world: &World) -> Vec<(String, String)> {
        self.0.clone()
    }
}
