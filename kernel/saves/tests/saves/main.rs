//! Saved worlds, without a kernel and on a disk in memory.

mod commits;
mod damage;
mod formats;
mod host_state;
mod power_cuts;
mod rig;
mod simulated_disk;
mod sizes;
