use offload::offload;

#[offload]
fn jumps(a: &mut [i32], n: usize) -> Option<()> {
    #[offload]
    for i in 0..n {
        if a[i] < 0 {
            break;
        }
        if a[i] == 0 {
            return None;
        }
        a[i] = a[i].checked_add(1)?; //~ can stop early
    }
    #[offload(collapse = 2)]
    'rows: for j in 0..n {
        for i in 0..n {
            if a[j * n + i] < 0 {
                continue 'rows; //~ plain `continue`
            }
        }
    }
    Some(())
}

#[offload]
fn unsupported(a: &mut [f32], n: usize) {
    #[offload]
    for i in 0..n {
        println!("{i}"); //~ `println!`
        let name = "cell"; //~ text
        let _rows = vec![vec![1.0; n], vec![2.0; n]]; //~ a list of vectors
        a[i] += (0..name.len()).fuse().count() as f32; //~ `fuse`
    }
}

#[offload]
fn beyond_the_limit_of_nesting(a: &mut [i32]) {
    #[offload]
    for i in 0..100 {
        a[i] = !!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!!a[i]; //~ nested more than 128
    }
}

#[offload(routine)]
fn noisy(x: f32) -> f32 {
    eprintln!("{x}"); //~ in a routine
    x
}

#[offload]
fn calls_a_refused_routine(a: &mut [f32]) {
    #[offload]
    for i in 0..a.len() {
        a[i] = noisy(a[i]);
    }
}

fn main() {}
