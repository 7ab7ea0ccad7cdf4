//! Scores for serde. JSON has no number for an infinity, and would write null, which among changes is a removal.

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

struct Score(f64);

impl Serialize for Score {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        if self.0.is_infinite() && to.is_human_readable() {
            to.collect_str(&self.0)
        } else {
            to.serialize_f64(self.0)
        }
    }
}

impl<'de> Deserialize<'de> for Score {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Written {
            Number(f64),
            Text(String),
        }
        if !from.is_human_readable() {
            return f64::deserialize(from).map(Self);
        }
        match Written::deserialize(from)? {
            Written::Number(score) => Ok(Self(score)),
            Written::Text(text) => text.parse().map(Self).map_err(de::Error::custom),
        }
    }
}

pub fn serialize<S: Serializer>(score: &f64, to: S) -> Result<S::Ok, S::Error> {
    Score(*score).serialize(to)
}

pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<f64, D::Error> {
    Score::deserialize(from).map(|score| score.0)
}

#[test]
fn an_infinity_survives_json_and_is_no_removal() {
    for (score, text) in [(Some(f64::NEG_INFINITY), r#""-inf""#), (Some(0.1), "0.1"), (None, "null")] {
        assert_eq!(serde_json::to_string(&score.map(Score)).unwrap(), text);
        assert_eq!(optional::deserialize(&mut serde_json::Deserializer::from_str(text)).unwrap(), score);
    }
}

pub mod optional {
    use super::{Deserialize, Deserializer, Score, Serialize, Serializer};

    pub fn serialize<S: Serializer>(score: &Option<f64>, to: S) -> Result<S::Ok, S::Error> {
        score.map(Score).serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Option<f64>, D::Error> {
        Ok(Option::<Score>::deserialize(from)?.map(|score| score.0))
    }
}
