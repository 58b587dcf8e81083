//! The pixel decoder on the devices that need no GPU, and its reader on bad files.

use offload::{Device, with_device};
use offload_examples::raw_to_digi::{
    Event, Flags,
    expected::{self, Fingerprint},
    unpack,
};
use std::path::Path;

const DEVICES: [Device; 3] = [Device::Serial, Device::Cpu, Device::Emulated];
const SIZE_AT: usize = 1_440_000;
const COUNT_AT: usize = 1_440_128;

#[test]
fn the_real_event_and_its_damaged_form_have_the_known_hashes() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/data/dump.bin");
    if !path.exists() {
        return eprintln!("skipped: there is no {}", path.display());
    }
    let real = Event::read(&path).unwrap();
    assert!(expected::is_real(&real));
    for (event, known) in [(real.clone(), expected::REAL), (real.damaged(), expected::DAMAGED)] {
        for device in DEVICES {
            let found = Fingerprint::of(&with_device(device, || unpack(&event, Flags::ALL)));
            assert!(found.matches(&known), "{device:?} gives {found:#?}");
        }
    }
}

#[test]
fn the_synthetic_event_reaches_every_error_code_only_when_damaged() {
    let decoded =
        |event: &Event| with_device(Device::Serial, || Fingerprint::of(&unpack(event, Flags::ALL)));
    let event = Event::synthetic(8000);
    let clean = decoded(&event);
    assert_eq!((clean.modules, clean.errors), (1836, [0; 9]));
    assert!(!decoded(&event.damaged()).errors.contains(&0));
}

#[test]
fn every_device_gives_the_serial_result_under_every_flag() {
    for event in [Event::synthetic(8000).damaged(), Event::synthetic(1), Event::synthetic(0)] {
        for (use_quality, include_errors) in
            [(true, true), (true, false), (false, true), (false, false)]
        {
            let flags = Flags { use_quality, include_errors };
            let [serial, cpu, emulated] =
                DEVICES.map(|device| with_device(device, || unpack(&event, flags)));
            assert!(cpu == serial, "cpu differs with {flags:?}");
            assert!(emulated == serial, "emulated differs with {flags:?}");
        }
    }
}

#[test]
fn a_tiled_event_gives_tiled_results() {
    let event = Event::synthetic(500).damaged();
    let decoded = |event: &Event| with_device(Device::Cpu, || unpack(event, Flags::ALL));
    let ((once, errors), (tiled, tiled_errors)) = (decoded(&event), decoded(&event.tiled(3)));
    assert_eq!((tiled.digi, tiled_errors), (once.digi.repeat(3), errors.repeat(3)));
}

#[test]
fn an_event_survives_its_file() {
    let bytes = Event::synthetic(100).damaged().to_bytes();
    assert!(Event::from_bytes(&bytes).unwrap().to_bytes() == bytes);
}

/// Asserts that a good file of 20 words is refused after `spoil`, with its name and `reason`.
#[track_caller]
fn refused(reason: &str, spoil: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = Event::synthetic(10).to_bytes();
    spoil(&mut bytes);
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let message = format!("{:#}", Event::read(file.path()).err().expect("the file was accepted"));
    assert!(
        message.contains(reason) && message.contains(file.path().to_str().unwrap()),
        "{message}"
    );
}

fn store(bytes: &mut [u8], at: usize, value: u32) {
    bytes[at..at + 4].copy_from_slice(&value.to_le_bytes());
}

#[test]
fn a_file_of_the_wrong_length_is_refused() {
    refused("empty", Vec::clear);
    refused("truncated", |bytes| bytes.truncate(1000));
    refused("truncated", |bytes| _ = bytes.pop());
    refused("oversized", |bytes| bytes.push(0));
    refused("oversized", |bytes| bytes.resize(5 << 20, 0));
}

#[test]
fn a_bad_word_count_is_refused() {
    refused("19 is odd", |bytes| store(bytes, COUNT_AT, 19));
    refused("at most 300000", |bytes| store(bytes, COUNT_AT, 300_002));
    refused("at most 300000", |bytes| store(bytes, COUNT_AT, u32::MAX));
}

#[test]
fn a_slot_out_of_range_is_refused() {
    refused("last slot, 57600, is out of range", |bytes| store(bytes, SIZE_AT, 57_600));
    refused("names board 200", |bytes| *bytes.last_mut().unwrap() = 200);
    refused("word 0 (0x00200001) names board 0, link 0", |bytes| {
        store(bytes, COUNT_AT + 4, 0x0020_0001)
    });
    refused("word 0 (0x03e00000) names board 0, link 0", |bytes| {
        store(bytes, COUNT_AT + 4, 31 << 21)
    });
}
