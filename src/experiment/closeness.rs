//! Whether two results differ only by rounding.

/// Of the larger of two numbers or, near zero, of a hundredth of the largest number in either result.
const TOLERANCE: f64 = 1e-4;
pub const TOLERANCE_TEXT: &str = "within 1 part in 10,000";

/// `float_bytes` is 4 or 8. Infinities and NaNs must be in the same places.
pub fn are_close(a: &[u8], b: &[u8], float_bytes: u8) -> bool {
    let numbers = |bytes: &[u8]| -> Vec<f64> {
        match float_bytes {
            4 => bytes.as_chunks().0.iter().map(|&it| f32::from_ne_bytes(it).into()).collect(),
            _ => bytes.as_chunks().0.iter().map(|&it| f64::from_ne_bytes(it)).collect(),
        }
    };
    if a.len() != b.len() || !a.len().is_multiple_of(float_bytes.into()) {
        return false;
    }
    let (a, b) = (numbers(a), numbers(b));
    let finite = a.iter().chain(&b).filter(|number| number.is_finite());
    let least_scale = finite.fold(0.0, |most, number| number.abs().max(most)) / 100.0;
    a.iter().zip(&b).all(|(&a, &b)| match a.is_finite() && b.is_finite() {
        true => (a - b).abs() <= TOLERANCE * a.abs().max(b.abs()).max(least_scale),
        false => a == b || (a.is_nan() && b.is_nan()),
    })
}

#[cfg(test)]
mod tests {
    use super::are_close;

    #[test]
    fn rounding_is_close_and_anything_else_is_not() {
        let close = |b: [f32; 3]| {
            are_close(bytemuck::cast_slice(&[100.0, 0.0, f32::NAN]), bytemuck::cast_slice(&b), 4)
        };
        assert!(close([100.001, 1e-5, f32::NAN]));
        assert!(
            !close([100.1, 0.0, f32::NAN]) && !close([100.0, 0.01, f32::NAN]) && !close([100.0, 0.0, 0.0])
        );
    }
}
