//! A parallel loop can end with an error, by `return` or `?`. It is the error of the earliest iteration
//! that fails. A loop that writes nothing can `return` what it finds.
use offload::offload;

#[derive(Clone, Copy, Debug, PartialEq, offload::DeviceCopy)]
struct Negative(usize);

#[offload(routine)]
fn root(x: f64, cell: usize) -> Result<f64, Negative> {
    if x < 0.0 { Err(Negative(cell)) } else { Ok(x.sqrt()) }
}

#[offload]
fn speeds(out: &mut [f64], energy: &[f64]) -> Result<(), Negative> {
    #[offload]
    for cell in 0..out.len() {
        out[cell] = root(energy[cell], cell)?;
    }
    Ok(())
}

#[offload]
fn compress(volume: &mut [f64], change: &[f64]) -> Result<(), String> {
    #[offload]
    for cell in 0..volume.len() {
        let next = volume[cell] + change[cell];
        if next <= 0.0 {
            return Err(format!("cell {cell} would have a volume of {next}"));
        }
        volume[cell] = next;
    }
    Ok(())
}

#[offload]
fn first_below(x: &[f64], limit: f64) -> Option<usize> {
    #[offload]
    for (i, &value) in x.iter().enumerate() {
        if value < limit {
            return Some(i);
        }
    }
    None
}

#[offload(routine)]
fn inverse(x: f64) -> Result<f64, &'static str> {
    let magnitude = (x >= 0.0).then_some(x).ok_or("it is negative")?;
    if magnitude == 0.0 { Err("it is zero") } else { Ok(1.0 / magnitude) }
}

#[offload]
fn invert(values: &mut [f64]) -> Result<(), Box<dyn std::error::Error>> {
    #[offload]
    for value in values.iter_mut() {
        *value = inverse(*value)?;
    }
    Ok(())
}

pub(crate) fn main() {
    crate::launched(|| {
        assert!(invert(&mut [1.0, 2.0]).is_ok());
        assert_eq!(invert(&mut [1.0, 0.0, -1.0]).unwrap_err().to_string(), "it is zero");
        assert_eq!(invert(&mut [1.0, -1.0, 0.0]).unwrap_err().to_string(), "it is negative");
    });
    let (mut x, mut out) = (vec![4.0; 100_000], vec![0.0; 100_000]);
    assert_eq!((speeds(&mut out, &x), compress(&mut out, &x), first_below(&x, 0.0)), (Ok(()), Ok(()), None));
    assert_eq!(out, vec![6.0; 100_000]);

    (x[70_000], x[99_000]) = (-8.0, -9.0);
    assert_eq!(compress(&mut out, &x).unwrap_err(), "cell 70000 would have a volume of -2");
    assert_eq!(speeds(&mut out, &x), Err(Negative(70_000)));
    assert_eq!(first_below(&x, 0.0), Some(70_000));
}
