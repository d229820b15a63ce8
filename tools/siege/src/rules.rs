//! The systems. Wherever the order of entities matters, they sort, so that a loaded game goes on as it would have.

use bevy_app::{App, FixedUpdate};
use bevy_ecs::prelude::*;
use bevy_time::Time;
use rekindle_bevy::GameEntity;

use crate::{Arrived, Cooldown, Gone, Health, Killed, Position, Shot, Walker, Weapon};

pub(crate) const GATE: f32 = 48.0;

pub(crate) fn add(app: &mut App) {
    app.add_systems(FixedUpdate, (clear_away, walk, shoot, judge).chain());
}

fn clear_away(gone: Query<Entity, With<Gone>>, mut commands: Commands) {
    gone.iter().for_each(|entity| commands.entity(entity).despawn());
}

fn walk(time: Res<Time>, mut walkers: Query<(&Walker, &mut Position)>) {
    for (walker, mut position) in &mut walkers {
        position.0.x += walker.speed * walker.pace * time.delta_secs();
    }
}

fn shoot(
    time: Res<Time>,
    mut towers: Query<(&GameEntity, &Position, &Weapon, &mut Cooldown)>,
    mut enemies: Query<(&GameEntity, &Position, &mut Health)>,
    mut shots: MessageWriter<Shot>,
) {
    for (tower, site, weapon, mut cooldown) in towers.iter_mut().sort::<&GameEntity>() {
        cooldown.0 = (cooldown.0 - time.delta_secs()).max(0.0);
        if cooldown.0 > 0.0 {
            continue;
        }
        let in_range =
            enemies.iter_mut().filter(|(_, at, health)| health.now > 0.0 && at.0.distance(site.0) <= weapon.range);
        let foremost = in_range.max_by(|one, other| one.1.0.x.total_cmp(&other.1.0.x).then(other.0.cmp(one.0)));
        if let Some((target, _, mut health)) = foremost {
            health.now -= weapon.damage;
            cooldown.0 = weapon.reload;
            shots.write(Shot { tower: tower.id(), target: target.id() });
        }
    }
}

fn judge(
    enemies: Query<(Entity, &GameEntity, &Position, &Health)>,
    (mut killed, mut arrived): (MessageWriter<Killed>, MessageWriter<Arrived>),
    mut commands: Commands,
) {
    for (entity, enemy, position, health) in enemies.iter().sort::<&GameEntity>() {
        if health.now <= 0.0 {
            killed.write(Killed { entity: enemy.id() });
        } else if position.0.x >= GATE {
            arrived.write(Arrived { entity: enemy.id() });
        } else {
            continue;
        }
        commands.entity(entity).insert(Gone);
    }
}
