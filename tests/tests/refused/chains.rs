//! Chains and exits whose iterations cannot run at once.
use offload::offload;

#[offload]
fn chains(x: &[f64], out: &mut [f64]) {
    #[offload]
    let _ = x.iter().fold(0.0f64, |sum, v| (sum / 2.0).sin() + v); //~ any grouping
    #[offload]
    let _ = x.iter().filter(|v| **v > 0.0).enumerate().count(); //~ after a filter
    #[offload]
    let _ = x.iter().scan(0.0, |_, v| Some(*v)).sum::<f64>(); //~ a chain with `scan`
    #[offload]
    let _ = x.iter().max_by(|a, b| (*a - *b).total_cmp(&0.5)); //~ comparator
    #[offload]
    let _ = x.iter().copied().reduce(|a, b| a + b * b); //~ no value to start from
    #[offload]
    let _ = x.iter().fold(0.0, |sum, v| {
        let sum = sum + v; //~ hides the running value
        sum
    });
    #[offload] //~ no iterator chain
    let _ = x.iter().last();
    #[offload]
    for i in 0..x.len() {
        if x[i] < 0.0 {
            break;
        }
        out[i] = x[i]; //~ can stop early
    }
}

#[offload]
fn closures(out: &mut [f64]) {
    let i = 2usize;
    let scaled = |v: f64| v * i as f64; //~ hides
    #[offload]
    for i in 0..out.len() {
        out[i] = scaled(out[i]);
    }
}

fn main() {}
