//! The crate against a stand-in for Infor.

#![allow(clippy::unwrap_used)]

mod catalog;
mod comparison;
mod compass;
mod configured;
mod credentials;
mod mortal;
mod objects;
mod owner;
mod quotas;
mod retries;
mod server;
mod world;
