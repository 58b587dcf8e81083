//! Leaving a data region by `?`, `return`, `break` or `continue` copies back and unmaps.
use offload::offload;

#[offload]
fn bump(a: &mut [u32]) {
    #[offload]
    for i in 0..a.len() {
        a[i] += 1;
    }
}

#[offload]
fn parse_and_bump(a: &mut [u32], words: &[&str]) -> Result<u32, std::num::ParseIntError> {
    #[offload(data, copy(a))]
    for word in words {
        bump(a);
        if word.parse::<u32>()? == 0 {
            return Ok(0);
        }
    }
    Ok(1)
}

#[offload]
pub(crate) fn main() {
    let mut a = vec![0; 300];
    assert!(parse_and_bump(&mut a, &["1", "2", "three", "4"]).is_err());
    assert_eq!(a, vec![3; 300]);
    // A mapping left behind would hide these host stores from the next launch.
    a.fill(10);
    assert_eq!(parse_and_bump(&mut a, &["1", "0", "4"]), Ok(0));
    assert_eq!(a, vec![12; 300]);

    'rounds: for round in 0..9 {
        a[0] += 100;
        #[offload(data, copy(a))]
        {
            bump(&mut a);
            if round == 0 {
                continue;
            }
            if round == 2 {
                break 'rounds;
            }
            bump(&mut a);
        }
    }
    assert_eq!((a[0], a[299]), (316, 16));
    a.fill(50);
    bump(&mut a);
    assert_eq!(a, vec![51; 300]);
}
